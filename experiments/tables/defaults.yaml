title: "The defaults on Quora"
about: >
  RULER is what `make train-ruler DATASET=quora` gives, and the rows beneath it use that model in other ways. The
  [preset](selection.md#presets) is `best` unless a row says otherwise. "Bolder" is `--novelty 0.85
  --decoding.selection.min_score 0.75`. That run's rules that ten training clusters support are in
  [quora-rules.txt](../experiments/results/quora-rules.txt).
items: 300
preset: best
rules: 10
figures: [bleu, self_bleu, copies]
columns:
  Quora: {test: quora}
rows:
  RULER†: {recipe: ruler}
  Bolder†: {recipe: ruler, decoding: {selection.novelty: 0.85, selection.min_score: 0.75}}
  Under fast†: {recipe: ruler, preset: fast}
  Without its rules†: {recipe: ruler, decoding: {rules: 0}}
  Its rules alone, unchecked: {recipe: ruler, preset: fast, decoding: {rules_alone: true}}
  general, not trained on Quora†: {recipe: general}
  Copy: {recipe: baselines/copy}
claims:
  - says: Rules help a strong generator.
    ahead: RULER†
    of: [Without its rules†]
  - says: Training on Quora helps.
    ahead: RULER†
    of: ["general, not trained on Quora†"]
