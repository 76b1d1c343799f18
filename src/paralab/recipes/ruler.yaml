# RULER on a real corpus: tuned on Quora, and sized for an hour on two CPU cores.
# PG_β is a fine-tuned flan-t5-small; in experiments/ruler-scratch.yaml nothing is pretrained.
# Settings that are left out keep their defaults.
valid_items: 500
report_items: 500
alpha:
  steps: 2000
learner:
  steps: 1300
  max_changes: 6
rulebook:
  min_support: 3
beta:
  pretrained: google/flan-t5-small
  fine_tuning_rate: 8.0e-4
  weight_decay: 0.0
  steps: 700
  validations: 2
  mark_loose: true
decoding:
  loose: 24
