"""PG_α and PG_β (Eq. 12): a generator that reads a sentence, [SEP], and a draft."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from paralab.data.corpus import Pair
from paralab.data.datamodule import Collate
from paralab.data.words import Words
from paralab.nets.copy_transformer import CopyTransformer
from paralab.nets.vocabulary import EOS, PAD, WordVocabulary, pad
from paralab.training.module import Batch, Seq2Seq
from paralab.training.settings import StageSettings

# Chooses the auxiliary input of a training pair.
Hints = Callable[[Pair, random.Random], Words]

SCORING_BATCH = 96


class Example(NamedTuple):
    source: Words
    draft: Words
    target: Words


class Generator(Seq2Seq):
    """The two generators are one architecture; they differ in the hints they are trained on."""

    network: CopyTransformer

    def __init__(self, vocabulary: WordVocabulary, network: CopyTransformer, stage: StageSettings):
        super().__init__(network, stage)
        self.vocabulary = vocabulary

    def collate(self, hints: Hints) -> Collate:
        return lambda pairs, rng: self.batch(
            [Example(pair.source, hints(pair, rng), pair.target) for pair in pairs]
        )

    def batch(self, examples: Sequence[Example]) -> Batch:
        sources, targets = [], []
        for source, draft, target in examples:
            rare = self.vocabulary.rare_words(source + draft)
            sources.append(self.vocabulary.encode_pair(source, draft, rare))
            targets.append([*self.vocabulary.encode(target, rare), EOS])
        return Batch(pad(sources), pad(targets))

    @torch.inference_mode()
    def losses(self, examples: Sequence[Example]) -> list[float]:
        """Each target's cross-entropy per token."""
        sizes = [((len(e.source) + len(e.draft)) // 6, len(e.target)) for e in examples]
        order = sorted(range(len(examples)), key=sizes.__getitem__)
        losses = [0.0] * len(examples)
        for start in range(0, len(order), SCORING_BATCH):
            rows = order[start : start + SCORING_BATCH]
            source, target = (x.to(self.device) for x in self.batch([examples[i] for i in rows]))
            means = self.network(source, target).sum(1) / (target != PAD).sum(1)
            for row, loss in zip(rows, means.tolist(), strict=True):
                losses[row] = loss
        return losses
