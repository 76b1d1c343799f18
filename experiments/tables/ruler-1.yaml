title: "RULER, Table 1: in-domain"
about: >
  Every generator makes 3,600 updates of 64 pairs. RULER's learner comes on top of those, and in the paper's
  form so does PG_α. The networks with a bottleneck (the autoencoders, SEPARATOR, and RULER in the paper's form)
  are undertrained at this budget, so a lead over them is no win over their papers. The
  [baselines](baselines.md) write under the preset `paper`, as all rows do but the last, which has `best`.
  iBLEU rewards a change whether or not the meaning survives it, so read Table 5 beside this one.
items: 1000
plot: RULER
figures: [ibleu, bleu, meteor, self_bleu]
columns:
  Quora: {test: quora}
  WikiAnswers: {test: wikianswers}
rows:
  Copy: {recipe: baselines/copy}
  tf-idf: {recipe: baselines/tfidf}
  ParaNMT†: {recipe: baselines/paranmt}
  ParaBank†: {recipe: baselines/parabank}
  CGMH: {recipe: baselines/cgmh}
  UPSA: {recipe: baselines/upsa}
  Transformer: {recipe: baselines/transformer-no-copy}
  Transformer with copying: {recipe: baselines/transformer}
  DiPS: {recipe: baselines/dips}
  SOW/REAP: {recipe: baselines/sowreap}
  LBoW: {recipe: baselines/lbow}
  Autoencoder: {recipe: baselines/autoencoder}
  VAE: {recipe: baselines/vae}
  VQ-VAE: {recipe: baselines/vqvae}
  SEPARATOR: {recipe: baselines/separator}
  HardMatch: {recipe: baselines/hardmatch}
  RULER, the paper's form: {recipe: ruler-paper}
  RULER, ours: {recipe: ruler-scratch}
  RULER, ours, with selection: {recipe: ruler-scratch, preset: best}
claims:
  - says: RULER beats SEPARATOR, which it is built on.
    ahead: RULER, the paper's form
    of: [SEPARATOR]
  - says: RULER beats every other system of the paper's table, but for SOW/REAP.
    ahead: RULER, the paper's form
    of: [Copy, tf-idf, ParaNMT†, DiPS, LBoW, Autoencoder, VAE, VQ-VAE, SEPARATOR, HardMatch]
  - says: Learned rules beat hard matching, here under the same kind of generator.
    ahead: RULER, ours
    of: [HardMatch]
paper:
  Quora:
    Copy: [-7.17, 32.61, 60.06]
    tf-idf: [-2.63, 22.73]
    ParaNMT: [0.04, 24.24]
    SOW/REAP: [1.59, 12.64]
    DiPS: [3.19, 18.47]
    LBoW: [2.62, 16.17, 47.28]
    Autoencoder: [1.99, 19.90]
    VAE: [2.96, 19.36, 50.41]
    VQ-VAE: [3.43, 16.19]
    SEPARATOR: [5.48, 14.35, 45.14]
    HardMatch: [3.42, 17.28, 51.17]
    RULER: [5.86, 15.02, 46.19]
  WikiAnswers:
    Copy: [-4.03, 37.10, 63.17]
    tf-idf: [9.98, 25.08]
    ParaNMT: [2.32, 20.42]
    SOW/REAP: [12.04, 33.09]
    DiPS: [8.56, 24.90]
    LBoW: [13.71, 34.96, 47.36]
    Autoencoder: [5.36, 40.10]
    VAE: [8.35, 40.26, 55.83]
    VQ-VAE: [8.47, 40.26]
    SEPARATOR: [14.84, 36.36, 49.81]
    HardMatch: [8.35, 41.05, 56.94]
    RULER: [15.07, 36.69, 50.25]
