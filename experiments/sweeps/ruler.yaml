# wandb sweep experiments/sweeps/ruler.yaml, and then the `wandb agent` command that it prints.
name: ruler
method: bayes
run_cap: 30
metric: {name: scores/ibleu, goal: maximize}
command:
  - ${env}
  - ${interpreter}
  - -m
  - paralab
  - train
  - ruler
  - --data=data/quora
  - --report_split=valid
  - --report_items=100
  - ${args}
parameters:
  beta.fine_tuning_rate: {distribution: log_uniform_values, min: 1.0e-4, max: 2.0e-3}
  beta.hinted: {values: [0.25, 0.5, 0.75]}
  evaluator.tau: {values: [0.1, 0.2, 0.4]}
  rulebook.min_support: {values: [2, 3, 5]}
