title: "RULER, Table 4: ablations"
about: >
  RULER in the paper's form, as in Table 1. Trained without rules it is SEPARATOR, as it is in the paper.
items: 1000
figures: [bleu, meteor, self_bleu]
columns:
  Quora: {test: quora}
rows:
  RULER: {recipe: ruler-paper}
  Used without rules: {recipe: ruler-paper, decoding: {rules: 0}}
  Trained without rules: {recipe: baselines/separator}
claims:
  - says: Rules help when the model writes.
    ahead: RULER
    of: [Used without rules]
  - says: Rules help in training, even if they are not used afterwards.
    ahead: Used without rules
    of: [Trained without rules]
paper:
  Quora:
    RULER: 5.86
    Used without rules: 5.69
    Trained without rules: 5.48
