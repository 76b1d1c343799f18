# The set2seq paper's translators: a standard Transformer each way between English and Chinese.
# The paper trained for three days on two GPUs and gives no number of steps.
pivot: zh
text:
  lowercase: true
network:
  vocabulary: 30000
  width: 512
  heads: 8
  layers: 6
  feedforward: 2048
  dropout: 0.1
stage:
  steps: 300000
  batch_size: 256
  learning_rate: 5.0e-4
