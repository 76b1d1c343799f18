# DNPG on a real corpus, for two CPU cores. The last two stages run only with --pairs_from.
report_items: 1000
stage:
  steps: 3600
language_models:
  steps: 1000
  validations: 10
adaptation:
  steps: 300
