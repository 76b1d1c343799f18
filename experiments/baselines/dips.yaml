# The network of transformer.yaml, decoded by DiPS.
report_items: 2000
stage:
  steps: 3600
