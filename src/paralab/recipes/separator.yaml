# SEPARATOR on a real corpus, for two CPU cores. For its own size, see
# experiments/baselines/separator-paper.yaml.
report_items: 1000
stage:
  steps: 3600
separator:
  kl_warm_up: 1000
  predictor:
    steps: 500
