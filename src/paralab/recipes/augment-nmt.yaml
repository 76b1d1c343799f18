# The translation experiment on a real bitext, for two CPU cores.
# The tag and the translators are those of experiments/augmentation/de.yaml,
# which was tuned on Multi30k.
valid_items: 500
rewording:
  n: 2
tagged: true
network:
  dropout: 0.2
stage:
  steps: 3000
