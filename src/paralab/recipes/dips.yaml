# The network of transformer.yaml, decoded by DiPS.
report_items: 1000
stage:
  steps: 3600
