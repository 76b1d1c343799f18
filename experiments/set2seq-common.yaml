# set2seq-common: one model from general text, for domains that have no corpus of their own.
network:
  max_words: 50
stage:
  steps: 4000
