# The network of separator.yaml as an autoencoder.
report_items: 2000
stage:
  steps: 3600
