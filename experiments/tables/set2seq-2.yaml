title: "set2seq, Table 2: four corpora"
about: >
  Under the [`set2seq` protocol](protocols.md). set2seq, from scratch, makes 6,000 updates on unpaired sentences of the corpus,
  or, in the common model, of general text. All rows share the translator, `google/flan-t5-small` through German,
  and one selection of candidates (the preset `best`, at novelty 0), so the common model is not that of
  `set2seq-common.yaml`. A model's copies are inputs for which no candidate passed the selection. Our items can
  have several references, which raises Copy's score. The round trip does not use the network whose minutes it shows.
  The paper's supervised rows have [a table of their own](#the-cited-systems-from-quora-to-wikianswers).
items: 500
protocol: set2seq
preset: best
figures: [ibleu, bleu, rouge1, rouge2, self_bleu, copies]
columns:
  Quora: {test: quora}
  WikiAnswers: {test: wikianswers}
  MSCOCO: {test: mscoco}
  Twitter: {test: twitter}
rows:
  Copy: {recipe: baselines/copy}
  Round trip†: {recipe: set2seq-scratch, decoding: {decoder: roundtrip}}
  set2seq: {recipe: set2seq-scratch, decoding: {decoder: set2seq}}
  Common hybrid†: {recipe: set2seq-scratch, train: common}
  Hybrid†: {recipe: set2seq-scratch}
claims:
  - says: The hybrid beats each of its two parts.
    ahead: Hybrid†
    of: [set2seq, Round trip†]
  - says: Even without text of the domain, it beats the round trip.
    ahead: Common hybrid†
    of: [Round trip†]
  - says: Text of the domain beats general text.
    ahead: Hybrid†
    of: [Common hybrid†]
  - says: Not the paper's claim, since it has no such row, but the hybrid ought to beat Copy.
    ahead: Hybrid†
    of: [Copy]
paper:
  Quora:
    UPSA: [12.02, 18.18, 56.51, 30.69]
    Round trip: [10.69, 15.75, 52.28, 25.12]
    set2seq: [13.54, 20.85, 58.27, 32.59]
    Common hybrid: [12.60, 18.85, 57.13, 31.19]
    Hybrid: [14.66, 22.53, 59.98, 34.09]
  WikiAnswers:
    UPSA: [24.84, 32.39, 54.12, 21.45]
    Round trip: [14.94, 20.01, 30.55, 10.23]
    set2seq: [25.98, 33.41, 55.95, 23.08]
    Common hybrid: [25.04, 33.43, 55.81, 23.12]
    Hybrid: [28.27, 37.42, 56.71, 24.94]
  MSCOCO:
    UPSA: [9.26, 14.16, 37.18, 11.21]
    Round trip: [7.39, 10.71, 30.74, 8.68]
    set2seq: [11.54, 17.61, 39.87, 13.67]
    Common hybrid: [9.07, 13.44, 35.90, 11.05]
    Hybrid: [11.39, 17.93, 40.28, 14.04]
  Twitter:
    UPSA: [4.93, 6.87, 28.34, 8.53]
    Round trip: [7.57, 10.79, 35.38, 14.74]
    set2seq: [5.72, 7.48, 31.65, 10.89]
    Common hybrid: [9.73, 14.30, 39.23, 18.82]
    Hybrid: [9.95, 13.97, 38.96, 18.32]
