# RULER on a few thousand pairs, in a few minutes. benchmarks/rules.py trains it.
valid_items: 32
report_items: 1
report_judge: false
alpha:
  steps: 150
  validations: 1
learner:
  steps: 150
  validations: 1
  max_changes: 6
rulebook:
  min_support: 2
  sample: 16
trials:
  reads: 1000
  general: true
beta:
  pretrained: google/flan-t5-small
  fine_tuning_rate: 5.0e-4
  weight_decay: 0.0
  batch_size: 12
  steps: 100
  validations: 1
  checked: 800
decoding:
  search:
    strategy: beam
    width: 12
  beam: 0
  per_rule: 2
