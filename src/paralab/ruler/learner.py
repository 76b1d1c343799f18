"""The rule learner (Eq. 5-8): it tags each target word `hold` or `symbolise`."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.config import build_settings, require
from paralab.data.batching import map_by_length
from paralab.data.pairs import Pair, TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.data.wordnet import lemma
from paralab.errors import ParalabError
from paralab.models.transformer import NetworkSettings, Tagger
from paralab.models.vocabulary import WordVocabulary, pad
from paralab.ruler.evaluator import RuleEvaluator
from paralab.ruler.generator import Generator
from paralab.ruler.mining import mine
from paralab.ruler.rule import Rule, align_and_match, shared_mask
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.settings import RulebookSettings
from paralab.training.module import BaseModule, Vocabularies
from paralab.training.tracking import Table

# Training starts near "symbolise every shared word". From coin flips, no rule would match.
PRIOR_LOGIT = 1.5
TAGGING_BATCH = 128
LISTED_RULES = 50


class Policy(NamedTuple):
    """What the learner makes of a batch."""

    pairs: Sequence[Pair]
    logits: Tensor  # [batch, length], of `symbolise`, over X, [SEP], Y
    free: Tensor  # [batch, length]: true at the target words that the source has too

    def rules(self, tags: Tensor) -> list[Rule]:
        """Eq. 7: the rule of each pair, under `tags`, [batch, length]."""
        rows = zip((tags & self.free).tolist(), self.pairs, strict=True)
        return [align_and_match(row[len(x) + 1 :][: len(y)], x, y) for row, (x, y, _) in rows]


class Rollouts(NamedTuple):
    tags: Tensor  # [rollouts, batch, length]
    advantages: Tensor  # [rollouts, batch]


class RuleLearner(BaseModule):
    """The policy that draws a rule from a pair. It learns only beside a Reinforce callback.

        learner = RuleLearner(start_from=alpha)
        Trainer(max_epochs=1, callbacks=[Reinforce(evaluator)]).fit(learner, data)
        rules = learner.collect_rules(evaluator)

    Args:
        start_from: A PG_α that learned from scratch. The learner takes its vocabulary and its
            encoder, which already knows how to compare two sentences.
        max_changes: Learn from the pairs that differ in at most this many words; None means all.
        network: Changes to the settings of that name, as in {"width": 256}.
    """

    monitor, mode = "valid/reward", "max"

    def __init__(
        self,
        start_from: Generator | None = None,
        max_changes: int | None = 8,
        network: Mapping[str, Any] | None = None,
        learning_rate: float = 5e-4,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        network = start_from.hparams["network"] if start_from else network
        self.save_hyperparameters(ignore="start_from")
        self.size, self.max_changes = build_settings(NetworkSettings, network or {}), max_changes
        # Reinforce sets these two.
        self.roll_out: Callable[[RuleLearner, Policy], Rollouts] | None = None
        self.rewarded: dict[Rule, float] = {}  # in the last validation
        if start_from:
            start_from.require_built()
            require(not start_from.pretrained, "the learner cannot start from a pretrained model")
            self._rebuild({"words": start_from.vocabulary.spellings})
            self.tagger.encoder.load_state_dict(start_from.network.encoder.state_dict())

    @property
    def stage_name(self) -> str:
        return "learner"

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        words = WordVocabulary.of(data.paired(), self.size.vocabulary, self.size.min_clusters)
        return {"words": words.spellings}

    def build(self, vocabularies: Vocabularies) -> None:
        self.vocabulary = WordVocabulary(vocabularies["words"])
        self.tagger = Tagger(len(self.vocabulary), self.size, PRIOR_LOGIT)

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        """The close pairs, if there are any. The rules of others never recur."""
        pairs, most = data.paired().draw(rng), self.max_changes
        close = [pair for pair in pairs if most is None or len(pair.changes) <= most]
        return data.paired().as_text(close or pairs)

    def forward(self, pairs: Sequence[Pair]) -> Policy:
        tokens, free = [], []
        for source, target, _ in pairs:
            rare = self.vocabulary.rare_words(source + target)
            tokens.append(self.vocabulary.encode_pair(source, target, rare))
            free.append([*[False] * (len(source) + 1), *shared_mask(source, target), False])
        logits = self.tagger(pad(tokens).to(self.device))
        return Policy(pairs, logits, pad(free).bool().to(self.device))

    def training_step(self, batch: TextBatch, index: int) -> dict[str, Any]:
        """Eq. 15. With no reward the loss is 0, not None, which DDP would not take."""
        if self.roll_out is None:
            raise ParalabError("A RuleLearner needs a reward: Trainer(callbacks=[Reinforce(...)]).")
        policy = self(batch.pairs)
        tags, advantages = self.roll_out(self, policy)
        logits = policy.logits.expand_as(tags)
        surprise = F.binary_cross_entropy_with_logits(logits, tags.float(), reduction="none")
        loss = (advantages * (surprise * policy.free).sum(-1)).mean()
        return {"loss": loss, "tokens": sum(len(x) + len(y) + 2 for x, y, _ in policy.pairs)}

    def validation_step(self, batch: TextBatch, index: int) -> dict[str, Any]:
        return {"rules": self.propose(batch.pairs)}

    def tables(self) -> dict[str, Table]:
        best = sorted(self.rewarded.items(), key=lambda item: -item[1])[:LISTED_RULES]
        return {"rules": [{"rule": str(rule), "reward": reward} for rule, reward in best]}

    @torch.inference_mode()
    def propose(self, pairs: Sequence[Pair]) -> list[Rule]:
        """Eq. 5: the likeliest rule of each pair."""

        def likeliest(batch: list[Pair]) -> list[Rule]:
            policy = self(batch)
            return policy.rules(policy.logits > 0)

        was_training = self.training
        self.eval()
        rules = map_by_length(likeliest, pairs, TAGGING_BATCH, lambda p: len(p.source + p.target))
        self.train(was_training)
        return rules

    def collect_rules(self, evaluator: RuleEvaluator, **settings: Any) -> Rulebook:
        """Eq. 16: the rules that it draws from the training pairs, scored on fresh ones.

        Under DDP, call it in every process; they divide the work.

        Args:
            evaluator: Gives the pairs, and PG_α's verdict on each rule.
            settings: Those of a recipe's `rulebook`, such as `min_support`.
        """
        self.require_built()
        limits = build_settings(RulebookSettings, settings)
        return mine(self.propose, evaluator.fresh(), lemma, limits)
