# SEPARATOR on a real corpus, for two CPU cores. separator-paper.yaml has its own size.
report_items: 1000
stage:
  steps: 3600
separator:
  kl_warm_up: 1000
  predictor:
    steps: 500
