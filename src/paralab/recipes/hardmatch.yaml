# HardMatch on a real corpus, for two CPU cores.
report_items: 1000
min_support: 3
beta:
  steps: 3600
