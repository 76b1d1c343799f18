# Liu et al. (2020) on real translations, for two CPU cores. A batch's 32 pairs go both ways.
report_items: 1000
network:
  vocabulary: 8000
stage:
  steps: 3600
