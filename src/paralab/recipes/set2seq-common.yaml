# set2seq-common: one model from general text, for domains that have no corpus of their own.
network:
  max_words: 50
stage:
  steps: 4000
translator:
  model: google/flan-t5-base
  pivot: German,Spanish,French,English
decoding:
  weight: 0.1  # on general text, more makes set2seq repeat itself
  search:
    width: 6
