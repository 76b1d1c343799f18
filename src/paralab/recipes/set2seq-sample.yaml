# set2seq.yaml, cut short for the sample.
valid_items: 32
report_items: 20
pretrained: google/flan-t5-small
stage:
  steps: 80
  batch_size: 32
  weight_decay: 0.0
  validations: 2
translator:
  model: google/flan-t5-base
  pivot: English,French
decoding:
  combine: sum
  weight: 0.25
  close_weight: 1.5
  close_checks: 5
  blocking: 2.5
  search:
    width: 24
  selection:
    checks: 32
