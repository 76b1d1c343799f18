# ruler-scratch.yaml's generator, trained as long, with no rule. The learner is of no use to it.
alpha:
  steps: 1600
learner:
  steps: 1
beta:
  steps: 2000
  hinted: 0.0
decoding:
  selection:
    min_faithfulness: 0.65
