# SEPARATOR at the size of its authors' released configuration, for a GPU. The steps are ours.
report_items: 2000
network:
  vocabulary: 30000
  min_clusters: 2
  width: 768
  heads: 8
  encoder_layers: 5
  decoder_layers: 5
  feedforward: 2048
  dropout: 0.1
stage:
  steps: 100000
  learning_rate: 5.0e-5
  weight_decay: 0.0
  validations: 25
separator:
  embeddings: google-bert/bert-base-uncased
  kl_warm_up: 10000
  predictor_width: 2048
  predictor:
    steps: 10000
    learning_rate: 1.0e-4
