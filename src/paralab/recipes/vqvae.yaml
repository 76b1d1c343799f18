# The network of separator.yaml as a VQ-VAE.
report_items: 1000
stage:
  steps: 3600
