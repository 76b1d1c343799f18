title: "set2seq, Table 3: ablations"
about: >
  The hybrid of `set2seq-scratch.yaml`, where set2seq has more say, with each of the paper's changes to the word set.
  **This recipe gets nothing past the checks for most items,** which count as copies, so the rows differ on few.
items: 200
protocol: set2seq
preset: best
figures: [bleu, self_bleu, copies]
columns:
  Quora: {test: quora}
rows:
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
    Hybrid: 14.66
    Keywords by IDF: 13.46
    No synonyms: 13.78
    With positions: 14.07
