# LBoW on a real corpus, for two CPU cores.
report_items: 2000
stage:
  steps: 3600
