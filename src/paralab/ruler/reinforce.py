"""REINFORCE (Eq. 15): sample rules, ask the evaluator, and hand the learner its advantages."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from paralab.ruler.evaluator import ProxyReward, Query, RuleEvaluator
from paralab.ruler.learner import Rollouts, RuleLearner, TagBatch
from paralab.ruler.rule import Rule
from paralab.ruler.settings import LearnerSettings
from paralab.training.distributed import gather
from paralab.training.tracking import Table

LISTED_RULES = 50


class Reinforce(Callback):
    """Owns the evaluator, whose cache it shares between processes and saves in checkpoints."""

    def __init__(self, evaluator: RuleEvaluator, settings: LearnerSettings) -> None:
        self.evaluator, self.settings = evaluator, settings
        self.rehearsal = ProxyReward(evaluator.coverage, evaluator.settings)
        self._validated: dict[Rule, float] = {}

    @torch.no_grad()
    def on_train_batch_start(
        self, trainer: Trainer, learner: LightningModule, batch: TagBatch, index: int
    ) -> None:
        assert isinstance(learner, RuleLearner)
        policy = learner(batch).sigmoid()
        chances = policy.lerp(torch.full_like(policy, 0.5), self.settings.exploration)
        tags = torch.rand(self.settings.rollouts, *policy.shape, device=policy.device) < chances
        rehearsing = trainer.global_step < self.settings.rehearsed_steps
        rewards, rewarded = _rewards(self.rehearsal if rehearsing else self.evaluator, batch, tags)
        advantages = rewards - rewards.mean(0)
        if self.settings.clip_negative:
            advantages = advantages.clamp(min=0)
        learner.rollouts = Rollouts(tags, advantages)

        entropy = torch.special.entr(policy) + torch.special.entr(1 - policy)
        hits, misses = self.evaluator.hits, self.evaluator.misses
        learner.log_dict({"train/reward": rewards.mean(), "train/rehearsing": float(rehearsing)})
        learner.log("train/entropy", (entropy * batch.free).sum() / batch.free.sum().clamp(min=1))
        learner.log("train/cache_hit_rate", hits / max(1, hits + misses))
        learner.log("train/rewarded_rules", float(len(rewarded)))

    def on_validation_start(self, trainer: Trainer, learner: LightningModule) -> None:
        self._validated = {}

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        learner: LightningModule,
        tags: Any,
        batch: TagBatch,
        index: int,
        loader: int = 0,
    ) -> None:
        rewards, rewarded = _rewards(self.evaluator, batch, tags[None])
        self._validated |= rewarded
        learner.log(
            "valid/reward", rewards.mean(), prog_bar=True, batch_size=len(tags), sync_dist=True
        )

    def on_validation_epoch_end(self, trainer: Trainer, learner: LightningModule) -> None:
        learner.log("valid/rewarded_rules", float(len(self._validated)))
        if trainer.world_size > 1:
            self.load_state_dict(self.state_dict())

    def rule_table(self) -> Table:
        """The best rules that the last validation drew."""
        best = sorted(self._validated.items(), key=lambda item: -item[1])[:LISTED_RULES]
        return [{"rule": str(rule), "reward": reward} for rule, reward in best]

    def state_dict(self) -> dict[str, Any]:
        """Every process's cache, since only the first one's state reaches a checkpoint."""
        states = gather(self.evaluator.cache_state())
        return states[0] | {k: torch.cat([own[k] for own in states]) for k in ("keys", "losses")}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.evaluator.merge_cache(state_dict)


def _rewards(
    judge: RuleEvaluator | ProxyReward, batch: TagBatch, tags: Tensor
) -> tuple[Tensor, dict[Rule, float]]:
    """Scores for tags of [rollouts, batch, length], as [rollouts, batch]; and those above 0."""
    queries = [
        Query(rule, pair.cluster)
        for rollout in tags
        for rule, pair in zip(batch.rules(rollout), batch.pairs, strict=True)
    ]
    scores = judge.score(queries)
    rewarded = {query.rule: score for query, score in zip(queries, scores, strict=True) if score}
    return torch.tensor(scores, device=tags.device).view(tags.shape[:2]), rewarded
