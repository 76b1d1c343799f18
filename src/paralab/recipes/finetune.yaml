# A LoRA on flan-t5-small, on a real corpus, sized for half an hour on two CPU cores.
report_items: 500
stage:
  steps: 1500
  validations: 3
