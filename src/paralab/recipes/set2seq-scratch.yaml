# set2seq as a small Transformer, trained from scratch, which suits any translator.
# Settings that are left out keep their defaults.
report_items: 1000
stage:
  steps: 6000
decoding:
  weight: 2.0
  selection:
    novelty: 0.0
