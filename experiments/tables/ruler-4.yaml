title: "RULER, Table 4: ablations"
about: >
  RULER in the paper's form, as in Table 1. Trained without rules it is SEPARATOR, as it is in the paper. Each
  model was trained once, and Quora's two on different machines, so the second claim rests on one seed.
  The paper has no ablation on WikiAnswers.
items: 1000
figures: [ibleu, bleu, meteor, self_bleu]
columns:
  Quora: {test: quora}
  WikiAnswers: {test: wikianswers}
rows:
  Copy: {recipe: baselines/copy}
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
    RULER: [5.86, 15.02, 46.19]
    Used without rules: [5.69, 14.87, 45.79]
    Trained without rules: [5.48, 14.35, 45.14]
