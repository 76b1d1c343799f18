# Translators on a real bitext, for two CPU cores. They are trained as those of augment-nmt.yaml.
network:
  dropout: 0.2
stage:
  steps: 3000
