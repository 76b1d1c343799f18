title: "RULER, Table 1: in-domain"
about: >
  Every generator without a † is trained from scratch, for 3,600 updates of 64 pairs, and all write under the preset
  `paper`. RULER's learner comes on top of those, and in the paper's form so does PG_α. **The rows that lead in iBLEU
  lose most inputs' meaning.** Among them are the networks with a bottleneck (the autoencoders, SEPARATOR, and RULER in
  the paper's form), which are undertrained at this budget, so their order says little of their papers. Liu et al. learn
  from 169,000 English and German sentence pairs of Tatoeba, and no paraphrase.
items: 1000
plot: RULER
figures: [bleu, meteor, self_bleu, copies]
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
  Pointer-generator: {recipe: baselines/pointer, only: Quora}
  MTL with copying: {recipe: baselines/mtl, only: Quora}
  DNPG: {recipe: baselines/dnpg, only: Quora}
  Liu et al.: {recipe: baselines/liu, only: Quora, settings: {pairs_from: translation/de-en/tatoeba}}
  SOW/REAP: {recipe: baselines/sowreap, only: Quora}
  LBoW: {recipe: baselines/lbow}
  Autoencoder: {recipe: baselines/autoencoder}
  VAE: {recipe: baselines/vae}
  VQ-VAE: {recipe: baselines/vqvae}
  SEPARATOR: {recipe: baselines/separator}
  HardMatch: {recipe: baselines/hardmatch}
  RULER, the paper's form: {recipe: ruler-paper}
  RULER from scratch: {recipe: ruler-scratch}
claims:
  - says: RULER in the paper's form beats SEPARATOR, which it is built on.
    ahead: RULER, the paper's form
    of: [SEPARATOR]
  - says: RULER in the paper's form beats every other system of the paper's table, but for SOW/REAP.
    ahead: RULER, the paper's form
    of: [Copy, tf-idf, ParaNMT†, DiPS, LBoW, Autoencoder, VAE, VQ-VAE, SEPARATOR, HardMatch]
  - says: Learned rules beat hard matching, here under the same kind of generator.
    ahead: RULER from scratch
    of: [HardMatch]
paper:
  Quora:
    Copy: -7.17
    tf-idf: -2.63
    ParaNMT: 0.04
    SOW/REAP: 1.59
    DiPS: 3.19
    LBoW: 2.62
    Autoencoder: 1.99
    VAE: 2.96
    VQ-VAE: 3.43
    SEPARATOR: 5.48
    HardMatch: 3.42
    RULER: 5.86
  WikiAnswers:
    Copy: -4.03
    tf-idf: 9.98
    ParaNMT: 2.32
    SOW/REAP: 12.04
    DiPS: 8.56
    LBoW: 13.71
    Autoencoder: 5.36
    VAE: 8.35
    VQ-VAE: 8.47
    SEPARATOR: 14.84
    HardMatch: 8.35
    RULER: 15.07
