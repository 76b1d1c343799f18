title: "set2seq, Table 2: four corpora"
about: >
  What `make train-set2seq` gives, under the preset `best` and the [`set2seq` protocol](protocols.md). The common
  hybrid is the same recipe on general text. Our items can have several references, which raises Copy's score.
  This protocol's iBLEU charges little for a copy, so where set2seq alone leads, it is mostly by giving no output.
items: 200
protocol: set2seq
preset: best
figures: [bleu, rouge1, rouge2, self_bleu, copies]
columns:
  Quora: {test: quora}
  WikiAnswers: {test: wikianswers}
  MSCOCO: {test: mscoco}
  Twitter: {test: twitter}
rows:
  Copy: {recipe: baselines/copy}
  Round trip†: {recipe: set2seq, decoding: {decoder: roundtrip}}
  set2seq†: {recipe: set2seq, decoding: {decoder: set2seq}}
  Common hybrid†: {recipe: set2seq, train: common}
  Hybrid†: {recipe: set2seq}
claims:
  - says: The hybrid beats each of its two parts.
    ahead: Hybrid†
    of: [set2seq†, Round trip†]
  - says: Text of the domain beats general text.
    ahead: Hybrid†
    of: [Common hybrid†]
paper:
  Quora:
    UPSA: 12.02
    Round trip: 10.69
    set2seq: 13.54
    Common hybrid: 12.60
    Hybrid: 14.66
  WikiAnswers:
    UPSA: 24.84
    Round trip: 14.94
    set2seq: 25.98
    Common hybrid: 25.04
    Hybrid: 28.27
  MSCOCO:
    UPSA: 9.26
    Round trip: 7.39
    set2seq: 11.54
    Common hybrid: 9.07
    Hybrid: 11.39
  Twitter:
    UPSA: 4.93
    Round trip: 7.57
    set2seq: 5.72
    Common hybrid: 9.73
    Hybrid: 9.95
