# ruler-paper.yaml at the paper's size, for a GPU. The paper names the standard Transformer, which
# is taken to be the base one, and gives no number of steps.
report_preset: paper
network:
  vocabulary: 30000
  min_clusters: 2
  width: 512
  heads: 8
  encoder_layers: 6
  decoder_layers: 6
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
  steps: 50000
  learning_rate: 5.0e-4
  validations: 25
  hints: best
  hinted: 1.0
  warm_start: false
