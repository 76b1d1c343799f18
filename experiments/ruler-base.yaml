# Changes to ruler.yaml: PG_β is a LoRA on flan-t5-base, a third the size of `general`, and learns
# only from the corpus and then from its own outputs. Far more of its outputs are wrong.
beta:
  pretrained: google/flan-t5-base
  lora: 8
  fine_tuning_rate: 2.0e-3
  batch_size: 12
  steps: 420
  checked: 7000
  self_training: 900
