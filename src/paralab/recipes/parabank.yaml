# ParaBank: paranmt.yaml with one of the input's words banned.
report_items: 1000
translator:
  model: google/flan-t5-base
