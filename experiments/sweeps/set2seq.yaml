# wandb sweep experiments/sweeps/set2seq.yaml, and then the `wandb agent` command that it prints.
name: set2seq
method: bayes
run_cap: 30
metric: {name: scores/ibleu, goal: maximize}
command:
  - ${env}
  - ${interpreter}
  - -m
  - paralab
  - train
  - set2seq
  - --data=data/quora
  - --report_split=valid
  - --report_items=300
  - --decoding.selection.novelty=0
  - ${args}
parameters:
  stage.learning_rate: {distribution: log_uniform_values, min: 5.0e-4, max: 5.0e-3}
  wordset.replacement: {values: [0.0, 0.1, 0.3]}
  decoding.weight: {values: [0.1, 0.25, 1.0]}
