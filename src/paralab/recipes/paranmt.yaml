# ParaNMT: the round trip through German. Nothing is trained.
report_items: 1000
translator:
  model: google/flan-t5-base
