# RULER with paralab's departures from the paper switched off, as far as settings go.
# The networks and the budget are those of ruler-scratch.yaml, not the paper's. See docs/ruler.md.
report_preset: paper
alpha:
  steps: 2000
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
  steps: 2500
  hints: best
  hinted: 1.0
