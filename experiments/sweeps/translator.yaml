# wandb sweep experiments/sweeps/translator.yaml, and then the `wandb agent` command that it prints.
name: translator
method: bayes
run_cap: 30
metric: {name: scores/back.bleu, goal: maximize}
command:
  - ${env}
  - ${interpreter}
  - -m
  - paralab
  - train
  - translator
  - --data=corpus/news  # your own corpus/news.en and corpus/news.de
  - --report_split=valid
  - --report_items=500
  - ${args}
parameters:
  stage.learning_rate: {distribution: log_uniform_values, min: 3.0e-4, max: 5.0e-3}
  network.dropout: {values: [0.0, 0.1, 0.3]}
  network.vocabulary: {values: [4000, 8000, 16000]}
