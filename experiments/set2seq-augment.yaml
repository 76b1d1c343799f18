# set2seq for a classifier's few examples, from a few thousand unlabelled texts of their domain.
# It learns to keep the words that it is given, and is then given other forms of them.
report_preset: paper
wordset:
  synonyms: forms
  replacement: 0.0
stage:
  steps: 1200
decoding:
  decoder: set2seq
  replacement: 0.5
