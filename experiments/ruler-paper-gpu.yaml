# ruler-paper.yaml at the paper's size, for a GPU. All three networks take SEPARATOR's size, as in
# baselines/separator-paper.yaml. The paper gives no number of steps.
report_preset: paper
network:
  vocabulary: 30000
  min_clusters: 2
  width: 768
  heads: 8
  encoder_layers: 5
  decoder_layers: 5
  feedforward: 2048
  dropout: 0.1
alpha:
  steps: 50000
  learning_rate: 5.0e-4
  validations: 25
evaluator:
  catch_alls: true
learner:
  steps: 10000
  learning_rate: 5.0e-5
  validations: 25
  rehearsal: 0.0
  max_changes: null
  exploration: 0.1
  clip_negative: true
rulebook:
  ranking: paper
beta:
  separator: true
  steps: 100000
  learning_rate: 5.0e-5
  weight_decay: 0.0
  validations: 25
  hints: best
  hinted: 1.0
separator:
  embeddings: google-bert/bert-base-uncased
  kl_warm_up: 10000
  predictor_width: 2048
  predictor:
    steps: 10000
    learning_rate: 1.0e-4
