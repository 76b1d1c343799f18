title: "RULER, Table 3: across domains"
about: >
  The models of Table 1, tested on the other corpus. As in the paper, CGMH and UPSA learn from the unpaired
  sentences of the corpus that they are tested on. One of WikiAnswers' items has a sentence that is
  among Quora's training questions. From WikiAnswers to Quora, RULER in the paper's form garbles most inputs and
  next to none of its outputs follows a rule, so its lead over SEPARATOR does not show that rules carry over.
items: 1000
figures: [ibleu, bleu, meteor, self_bleu]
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
  RULER, ours: {recipe: ruler-scratch}
  RULER, ours, with selection: {recipe: ruler-scratch, preset: best}
claims:
  - says: RULER beats SEPARATOR in another domain too.
    ahead: RULER, the paper's form
    of: [SEPARATOR]
  - says: RULER beats every other system there.
    ahead: RULER, the paper's form
    of: [Copy, CGMH, UPSA, LBoW, VAE, SEPARATOR]
paper:
  WikiAnswers to Quora:
    Copy: [-7.17, 32.61, 60.06]
    CGMH: [-1.08, 15.79, 44.35]
    UPSA: [-0.33, 17.85, 47.82]
    LBoW: [1.24, 7.05, 27.16]
    VAE: [1.29, 7.28, 27.23]
    SEPARATOR: [1.78, 6.28, 27.03]
    RULER: [2.57, 7.79, 28.13]
  Quora to WikiAnswers:
    Copy: [-4.03, 37.10, 63.17]
    CGMH: [-0.32, 18.13, 31.87]
    UPSA: [0.28, 20.83, 33.25]
    LBoW: [3.71, 16.87, 29.03]
    VAE: [0.13, 28.41, 49.83]
    SEPARATOR: [6.09, 17.32, 29.76]
    RULER: [6.15, 17.62, 30.36]
