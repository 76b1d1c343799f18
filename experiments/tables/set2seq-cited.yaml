title: "The cited systems from Quora to WikiAnswers"
about: >
  The models of RULER's Table 1, under the [`set2seq` protocol](protocols.md). An
  [adapted](baselines.md#adapting-to-another-corpus) one is trained again, with one sentence of each of WikiAnswers'
  training clusters beside Quora's pairs. The paper had 500,000 such sentences, and we have 4,050.
items: 1000
protocol: set2seq
figures: [bleu, rouge1, rouge2, self_bleu, copies]
columns:
  Quora to WikiAnswers: {train: quora, test: wikianswers}
rows:
  Copy: {recipe: baselines/copy, train: test}
  Transformer with copying: {recipe: baselines/transformer}
  Pointer-generator: {recipe: baselines/pointer}
  SOW/REAP: {recipe: baselines/sowreap}
  MTL with copying: {recipe: baselines/mtl}
  MTL with copying, adapted: {recipe: baselines/mtl, train: test, settings: {pairs_from: quora}}
  DNPG: {recipe: baselines/dnpg}
  DNPG, adapted: {recipe: baselines/dnpg, train: test, settings: {pairs_from: quora}}
  Liu et al.: {recipe: baselines/liu, settings: {pairs_from: translation/de-en/tatoeba}}
claims:
  - says: The target's sentences help MTL.
    ahead: MTL with copying, adapted
    of: [MTL with copying]
  - says: They help DNPG.
    ahead: DNPG, adapted
    of: [DNPG]
paper:
  WikiAnswers:
    Pointer-generator: 21.87
    Transformer with copying: 23.25
    MTL with copying: 21.87
    DNPG: 25.60
