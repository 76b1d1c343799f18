# MTL with copying on a real corpus, for two CPU cores.
report_items: 1000
stage:
  steps: 3600
