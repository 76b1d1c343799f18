# set2seq on a real corpus: tuned on Quora, and sized for two CPU cores.
# Settings that are left out keep their defaults.
report_items: 1000
stage:
  steps: 6000
decoding:
  weight: 2.0
  selection:
    novelty: 0.0
