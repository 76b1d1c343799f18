# RULER on a real corpus: tuned on Quora, and sized for two CPU cores.
# PG_β starts from the model `general`; in experiments/ruler-scratch.yaml nothing is pretrained.
# Settings that are left out keep their defaults.
valid_items: 64
report_items: 100
alpha:
  steps: 800
  validations: 2
learner:
  steps: 700
  max_changes: 6
rulebook:
  min_support: 3
  sample: 32
trials:
  reads: 8000
  general: true
beta:
  pretrained: general
  fine_tuning_rate: 8.0e-4
  weight_decay: 0.0
  batch_size: 16
  steps: 100
  validations: 1
  checked: 4000
decoding:
  search:
    strategy: beam
    width: 12
  beam: 0
  first_beam: 4
  rules_first: true
  per_rule: 2
  selection:
    novelty: 0.7
