# The set2seq paper's own settings. docs/set2seq.md has the commands that prepare its splits and
# train its translators. The paper gives no number of steps; these are sized for a GPU.
report_items: 20000
report_preset: paper
valid_items: 3000
text:
  lowercase: true
  cut_to: 20
wordset:
  stopwords: all
  synonyms: all
  replacement: null
  stand_ins: 0
network:
  vocabulary: 30000
  min_clusters: 1
  width: 256
  heads: 4
  encoder_layers: 2
  decoder_layers: 2
  feedforward: 1024
  dropout: 0.1
stage:
  steps: 50000
  batch_size: 256
  learning_rate: 1.0e-3
translator:
  model: runs/translator-zh
