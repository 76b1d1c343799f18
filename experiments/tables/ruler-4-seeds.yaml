title: "RULER from scratch, over three seeds"
about: >
  Beside the same generator, trained as long and offered no rule's draft. Here ± is the standard deviation over seeds.
items: 1000
figures: [bleu, meteor, self_bleu, copies]
columns:
  Quora: {test: quora}
rows:
  Rules: {recipe: ruler-scratch, seeds: [0, 1, 2]}
  No rules: {recipe: ruler-no-rules, seeds: [0, 1, 2]}
claims:
  - says: Rules help.
    ahead: Rules
    of: [No rules]
