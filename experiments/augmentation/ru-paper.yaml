# The set2seq paper's Table 5 for Russian, on a GPU. Its pairs are from WMT17's News Commentary; its
# second row is --pairs 300000. It gives no number of updates, so the training is ours.
source: ru
pairs: 150000
test: newstest2017
report_items: 3004
rewording:
  n: 10
network:
  vocabulary: 50000
  max_pieces: 200
  width: 512
  heads: 8
  layers: 6
  feedforward: 2048
  dropout: 0.1
stage:
  steps: 100000
  batch_size: 128
  learning_rate: 5.0e-4
