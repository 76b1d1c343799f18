"""The rule learner (Eq. 5-8): it tags each target word `hold` or `symbolise`."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.data.pairs import Pair
from paralab.models.transformer import NetworkSettings, Tagger
from paralab.models.vocabulary import WordVocabulary, pad
from paralab.ruler.rule import Rule, align_and_match, shared_mask
from paralab.ruler.settings import LearnerSettings
from paralab.training.module import StageModule

# Training starts near "symbolise every shared word". From coin flips, no rule would match.
PRIOR_LOGIT = 1.5
TAGGING_BATCH = 128


class TagBatch(NamedTuple):
    tokens: Tensor  # [batch, length]: X, [SEP], Y
    free: Tensor  # [batch, length]: true at the target words that the source has too
    pairs: Sequence[Pair]

    def rules(self, tags: Tensor) -> list[Rule]:
        """The rule of each pair, under `tags`, [batch, length]."""
        return [
            align_and_match(row[len(source) + 1 :][: len(target)], source, target)
            for row, (source, target, _) in zip(
                (tags & self.free).tolist(), self.pairs, strict=True
            )
        ]


class Rollouts(NamedTuple):
    tags: Tensor  # [rollouts, batch, length]
    advantages: Tensor  # [rollouts, batch]


class RuleLearner(StageModule):
    """The policy. The `Reinforce` callback sets `rollouts` before each training step."""

    monitor, mode = "valid/reward", "max"
    rollouts: Rollouts

    def __init__(
        self, vocabulary: WordVocabulary, size: NetworkSettings, stage: LearnerSettings
    ) -> None:
        super().__init__(stage)
        self.vocabulary, self.passed_over = vocabulary, stage.rehearsed_steps
        self.tagger = Tagger(len(vocabulary), size, PRIOR_LOGIT)

    def collate(self, pairs: Sequence[Pair], rng: random.Random | None = None) -> TagBatch:
        tokens, free = [], []
        for source, target, _ in pairs:
            rare = self.vocabulary.rare_words(source + target)
            tokens.append(self.vocabulary.encode_pair(source, target, rare))
            free.append([*[False] * (len(source) + 1), *shared_mask(source, target), False])
        return TagBatch(pad(tokens), pad(free).bool(), pairs)

    def transfer_batch_to_device(self, batch: TagBatch, device: torch.device, _: int) -> TagBatch:
        return TagBatch(batch.tokens.to(device), batch.free.to(device), batch.pairs)

    def forward(self, batch: TagBatch) -> Tensor:
        """The logit of `symbolise`, [batch, length]."""
        return self.tagger(batch.tokens)

    def training_step(self, batch: TagBatch, index: int) -> Tensor:
        """Eq. 15. With no reward the loss is 0, not None, which DDP would not take."""
        tags, advantages = self.rollouts
        logits = self(batch).expand_as(tags)
        surprise = F.binary_cross_entropy_with_logits(logits, tags.float(), reduction="none")
        return (advantages * (surprise * batch.free).sum(-1)).mean()

    def validation_step(self, batch: TagBatch, index: int) -> Tensor:
        return self(batch) > 0

    @torch.inference_mode()
    def propose(self, pairs: Sequence[Pair]) -> list[Rule]:
        """Eq. 5: the likeliest rule of each pair."""
        order = sorted(range(len(pairs)), key=lambda i: len(pairs[i].source + pairs[i].target))
        rules: dict[int, Rule] = {}
        for start in range(0, len(order), TAGGING_BATCH):
            rows = order[start : start + TAGGING_BATCH]
            batch = self.collate([pairs[i] for i in rows])
            batch = self.transfer_batch_to_device(batch, self.device, 0)
            rules.update(zip(rows, batch.rules(self(batch) > 0), strict=True))
        return [rules[i] for i in range(len(pairs))]
