# The network of separator.yaml as a VAE.
report_items: 1000
stage:
  steps: 3600
separator:
  kl_warm_up: 1000
