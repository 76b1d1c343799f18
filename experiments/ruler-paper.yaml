# RULER with paralab's departures from the paper switched off, as far as settings go.
# PG_α is that of ruler-scratch.yaml, and PG_β that of baselines/separator.yaml. See docs/ruler.md.
report_preset: paper
alpha:
  steps: 1600
evaluator:
  catch_alls: true
learner:
  steps: 300
  rehearsal: 0.0
  max_changes: null
  exploration: 0.1
  clip_negative: true
rulebook:
  ranking: paper
beta:
  separator: true
  steps: 3600
  hints: best
  hinted: 1.0
separator:
  kl_warm_up: 1000
  predictor:
    steps: 500
