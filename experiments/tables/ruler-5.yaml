title: "RULER, Table 5: examples"
about: >
  The first test items of Quora (released by Quora, for non-commercial use), unpicked, with the outputs that Table 1
  scored.
items: 1000
examples: true
columns:
  Quora: {test: quora}
rows:
  RULER from scratch: {recipe: ruler-scratch}
  RULER, the paper's form: {recipe: ruler-paper}
  SEPARATOR: {recipe: baselines/separator}
  LBoW: {recipe: baselines/lbow}
  VAE: {recipe: baselines/vae}
