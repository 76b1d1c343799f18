# A rulebook from a real corpus, in about five minutes on two CPU cores.
report_items: 500
trials:
  reads: 6000
  general: true
