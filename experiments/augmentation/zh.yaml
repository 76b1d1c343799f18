# The set2seq paper's Table 5 for Chinese, on two CPU cores: short sentences, such as Tatoeba's,
# with some of them held out.
source: zh
pairs: 5000
valid_items: 500
rewording:
  n: 2
  decoding: [combine=product, weight=1, search.temperature=0.8]
tagged: true
network:
  vocabulary: 8000
  dropout: 0.2
stage:
  steps: 3000
