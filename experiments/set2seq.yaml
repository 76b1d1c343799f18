# set2seq on a real corpus: tuned on Quora, and sized for two CPU cores.
# Settings that are left out keep their defaults.
stage:
  steps: 6000
