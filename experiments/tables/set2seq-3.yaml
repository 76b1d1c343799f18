title: "set2seq, Table 3: ablations"
about: >
  The hybrid of Table 2, trained again with each of the paper's changes to the word set.
items: 500
protocol: set2seq
preset: best
figures: [ibleu, bleu, self_bleu, copies]
columns:
  Quora: {test: quora}
rows:
  Copy: {recipe: baselines/copy}
  Hybrid†: {recipe: set2seq-scratch}
  Keywords by IDF†: {recipe: set2seq-scratch, settings: {wordset.keywords: idf}}
  No synonyms†: {recipe: set2seq-scratch, settings: {wordset.replacement: 0}}
  With positions†: {recipe: set2seq-scratch, settings: {wordset.positions: true}}
claims:
  - says: Dropping stop words beats keeping the words of highest IDF.
    ahead: Hybrid†
    of: [Keywords by IDF†]
  - says: Random synonyms help.
    ahead: Hybrid†
    of: [No synonyms†]
  - says: Hiding the words' order helps.
    ahead: Hybrid†
    of: [With positions†]
paper:
  Quora:
    Hybrid: [14.66, 22.53, 56.17]
    Keywords by IDF: [13.46, 22.15, 64.75]
    No synonyms: [13.78, 23.92, 77.47]
    With positions: [14.07, 23.26, 68.60]
