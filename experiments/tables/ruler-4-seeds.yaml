title: "RULER with and without rules, over three seeds"
about: >
  Our form of RULER from scratch, beside the same generator trained as long and offered no rule's draft. That
  one makes up for the drafts with more samples when there is selection (the preset `best`), so both choose
  among about as many candidates. Its minutes include the mining of a rulebook that it does not use.
items: 1000
figures: [ibleu, bleu, meteor, self_bleu]
columns:
  Quora: {test: quora}
rows:
  Copy: {recipe: baselines/copy}
  Rules: {recipe: ruler-scratch, seeds: [0, 1, 2]}
  No rules: {recipe: ruler-no-rules, seeds: [0, 1, 2]}
  Rules and selection: {recipe: ruler-scratch, seeds: [0, 1, 2], preset: best}
  Selection alone: {recipe: ruler-no-rules, seeds: [0, 1, 2], preset: best, decoding: {search.width: 42}}
claims:
  - says: Rules help.
    ahead: Rules
    of: [No rules]
  - says: They still help when the output is selected among many.
    ahead: Rules and selection
    of: [Selection alone]
