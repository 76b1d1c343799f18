title: "The cited systems on Quora"
about: >
  Each makes 3,600 updates of 64 pairs, as in Table 1, but on today's split and with the
  [judge's shares](protocols.md#kept-reworded-fluent-good). Liu et al. learn from 169,000 English and German sentence pairs of Tatoeba,
  and from no paraphrase. All are [small, undertrained copies](baselines.md#the-five-cited-systems), so these rows do not
  rank the papers. Under the preset `paper`, a model whose likeliest output is its input has made a copy, which the
  judge counts as kept and fluent.
items: 1000
figures: [ibleu, bleu, self_bleu, copies, kept, reworded, fluent, good]
columns:
  Quora: {test: quora}
rows:
  Copy: {recipe: baselines/copy}
  Transformer with copying: {recipe: baselines/transformer}
  Pointer-generator: {recipe: baselines/pointer}
  MTL with copying: {recipe: baselines/mtl}
  DNPG: {recipe: baselines/dnpg}
  SOW/REAP: {recipe: baselines/sowreap}
  Liu et al.: {recipe: baselines/liu, settings: {pairs_from: translation/de-en/tatoeba}}
