title: "RULER, Table 3: across domains"
about: >
  The models of Table 1, tested on the other corpus. As in the paper, CGMH and UPSA learn from the unpaired
  sentences of the corpus that they are tested on.
items: 1000
figures: [bleu, meteor, self_bleu]
columns:
  WikiAnswers to Quora: {train: wikianswers, test: quora}
  Quora to WikiAnswers: {train: quora, test: wikianswers}
rows:
  Copy: {recipe: baselines/copy, train: test}
  CGMH: {recipe: baselines/cgmh, train: test}
  UPSA: {recipe: baselines/upsa, train: test}
  LBoW: {recipe: baselines/lbow}
  VAE: {recipe: baselines/vae}
  SEPARATOR: {recipe: baselines/separator}
  RULER, the paper's form: {recipe: ruler-paper}
  RULER from scratch: {recipe: ruler-scratch}
claims:
  - says: RULER in the paper's form beats SEPARATOR in another domain too.
    ahead: RULER, the paper's form
    of: [SEPARATOR]
  - says: RULER in the paper's form beats every other system there.
    ahead: RULER, the paper's form
    of: [Copy, CGMH, UPSA, LBoW, VAE, SEPARATOR]
paper:
  WikiAnswers to Quora:
    Copy: -7.17
    CGMH: -1.08
    UPSA: -0.33
    LBoW: 1.24
    VAE: 1.29
    SEPARATOR: 1.78
    RULER: 2.57
  Quora to WikiAnswers:
    Copy: -4.03
    CGMH: -0.32
    UPSA: 0.28
    LBoW: 3.71
    VAE: 0.13
    SEPARATOR: 6.09
    RULER: 6.15
