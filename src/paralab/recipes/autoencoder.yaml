# The network of separator.yaml as an autoencoder.
report_items: 1000
stage:
  steps: 3600
