# set2seq-common: one model from general text, for domains that have no corpus of their own.
network:
  max_words: 50
stage:
  steps: 4000
decoding:
  weight: 0.5  # on general text, more makes set2seq repeat itself
