# The set2seq paper's Table 5 for German, on two CPU cores: a low-resource cut of Multi30k.
source: de
pairs: 5000
valid: valid
test: test
valid_items: 500
rewording:
  model: general
  n: 4
  sample: false
  balance: false
  preset: best
  decoding: [search.width=4]
tagged: true
network:
  dropout: 0.2
stage:
  steps: 3000
