title: "RULER, Table 5: examples"
about: >
  The first test items of Quora (released by Quora, for non-commercial use), unpicked, with the outputs that
  Table 1 scored. A rule is named where the output follows it. Those of our RULER's rules that ten training
  clusters support are in [quora-rules.txt](../experiments/results/quora-rules.txt), without S(r), which
  0.1.0 did not record.
items: 1000
examples: true
rules: 10
columns:
  Quora: {test: quora}
rows:
  RULER, ours, with selection: {recipe: ruler-scratch, preset: best}
  RULER, ours: {recipe: ruler-scratch}
  RULER, the paper's form: {recipe: ruler-paper}
  SEPARATOR: {recipe: baselines/separator}
  LBoW: {recipe: baselines/lbow}
  VAE: {recipe: baselines/vae}
