# RULER with no pretrained generator: tuned on Quora, and sized for two CPU cores.
# Settings that are left out keep their defaults.
alpha:
  steps: 1600
learner:
  steps: 1300
  max_changes: 6
rulebook:
  min_support: 3
beta:
  steps: 2000
decoding:
  selection:
    min_faithfulness: 0.65
