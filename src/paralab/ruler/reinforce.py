"""REINFORCE (Eq. 15): sample rules, ask the evaluator, and hand the learner its advantages."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from paralab.ruler.coverage import Query
from paralab.ruler.evaluator import RuleEvaluator
from paralab.ruler.learner import Rollouts, RuleLearner, TagBatch
from paralab.ruler.rehearsal import Rehearsal
from paralab.ruler.settings import LearnerSettings
from paralab.training.distributed import gather


class Reinforce(Callback):
    """Owns the evaluator, whose cache it shares between processes and saves in checkpoints."""

    def __init__(self, evaluator: RuleEvaluator, settings: LearnerSettings, seed: int) -> None:
        self.evaluator, self.settings, self.seed = evaluator, settings, seed
        self.rehearsal = Rehearsal(evaluator.coverage, evaluator.settings)

    def on_fit_start(self, trainer: Trainer, learner: LightningModule) -> None:
        # With the global seed, every process would draw the same numbers.
        self.generator = torch.Generator().manual_seed(self.seed + (trainer.global_rank << 24))

    @torch.no_grad()
    def on_train_batch_start(
        self, trainer: Trainer, learner: LightningModule, batch: TagBatch, index: int
    ) -> None:
        assert isinstance(learner, RuleLearner)
        policy = learner(batch).sigmoid()
        chances = policy.lerp(torch.full_like(policy, 0.5), self.settings.exploration)
        draws = torch.rand(self.settings.rollouts, *policy.shape, generator=self.generator)
        tags = draws.to(policy.device) < chances
        rehearsing = trainer.global_step < self.settings.rehearsal * self.settings.steps
        rewards = _rewards(self.rehearsal if rehearsing else self.evaluator, batch, tags)
        advantages = rewards - rewards.mean(0)
        if self.settings.clip_negative:
            advantages = advantages.clamp(min=0)
        learner.rollouts = Rollouts(tags, advantages)

        entropy = torch.special.entr(policy) + torch.special.entr(1 - policy)
        hits, misses = self.evaluator.hits, self.evaluator.misses
        learner.log_dict({"train/reward": rewards.mean(), "train/rehearsing": float(rehearsing)})
        learner.log("train/entropy", (entropy * batch.free).sum() / batch.free.sum().clamp(min=1))
        learner.log("train/cache_hit_rate", hits / max(1, hits + misses))

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        learner: LightningModule,
        tags: Any,
        batch: TagBatch,
        index: int,
        loader: int = 0,
    ) -> None:
        reward = _rewards(self.evaluator, batch, tags[None]).mean()
        learner.log("valid/reward", reward, prog_bar=True, batch_size=len(tags), sync_dist=True)

    def on_validation_epoch_end(self, trainer: Trainer, learner: LightningModule) -> None:
        # Only the first process's state reaches the checkpoint that follows.
        if trainer.world_size > 1:
            for state in gather(self.evaluator.cache_state()):
                self.evaluator.merge_cache(state)

    def state_dict(self) -> dict[str, Any]:
        return self.evaluator.cache_state()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.evaluator.merge_cache(state_dict)


def _rewards(judge: RuleEvaluator | Rehearsal, batch: TagBatch, tags: Tensor) -> Tensor:
    """Scores for tags of [rollouts, batch, length], as [rollouts, batch]."""
    queries = [
        Query(rule, pair.cluster)
        for rollout in tags
        for rule, pair in zip(batch.rules(rollout), batch.pairs, strict=True)
    ]
    return torch.tensor(judge.score(queries), device=tags.device).view(tags.shape[:2])
