"""REINFORCE (Eq. 15): sample rules, ask for their rewards, and hand the learner its advantages."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer

from paralab.config import require
from paralab.data.pairs import Pair
from paralab.data.text_datamodule import TextBatch
from paralab.errors import ParalabError
from paralab.ruler.evaluator import RuleEvaluator
from paralab.ruler.learner import Policy, Rollouts, RuleLearner
from paralab.ruler.rule import Rule
from paralab.training.distributed import gather

Reward = Callable[[list[Rule], list[Pair]], Sequence[float]]


class Reinforce(Callback):
    """Trains a RuleLearner by any reward.

        def brevity(rules, pairs):
            return [1 / len(rule.left) for rule in rules]

        Trainer(max_epochs=1, callbacks=[Reinforce(brevity)]).fit(RuleLearner(), data)

    A RuleEvaluator's cache is pooled between processes, and saved in checkpoints.

    Args:
        reward: Gives a number for each rule, which was drawn from the pair beside it.
        rollouts: Rules sampled from each pair. Their mean reward is the baseline.
        exploration: The share of tags that are drawn by a coin and not by the learner.
        clip_negative: Learn only from the rollouts that beat the baseline.
        proxy: A quicker reward, which takes its place in training for the first `proxy_steps`.
    """

    def __init__(
        self,
        reward: Reward,
        rollouts: int = 5,
        exploration: float = 0.0,
        clip_negative: bool = False,
        proxy: Reward | None = None,
        proxy_steps: int = 0,
    ) -> None:
        require(callable(reward), "reward must be a callable of rules and pairs")
        require(rollouts >= 2, "rollouts must be at least 2, since their mean is the baseline")
        require(0 <= exploration <= 1, "exploration must be from 0 to 1")
        require(proxy is not None or not proxy_steps, "proxy_steps needs a proxy")
        self.reward, self.proxy, self.proxy_steps = reward, proxy, proxy_steps
        self.rollouts, self.exploration, self.clip_negative = rollouts, exploration, clip_negative
        self.evaluator = reward if isinstance(reward, RuleEvaluator) else None

    def setup(self, trainer: Trainer, learner: Any, stage: str) -> None:
        if not isinstance(learner, RuleLearner):
            raise ParalabError(f"Reinforce trains a RuleLearner, not a {type(learner).__name__}.")
        learner.roll_out = self.roll_out
        if self.evaluator:
            self.evaluator.pg_alpha.network.to(trainer.strategy.root_device)

    def teardown(self, trainer: Trainer, learner: Any, stage: str) -> None:
        learner.roll_out = None

    @torch.no_grad()
    def roll_out(self, learner: RuleLearner, policy: Policy) -> Rollouts:
        chances = policy.logits.sigmoid()
        explored = chances.lerp(torch.full_like(chances, 0.5), self.exploration)
        tags = torch.rand(self.rollouts, *chances.shape, device=chances.device) < explored
        rules = [rule for rollout in tags for rule in policy.rules(rollout)]
        proxy = self.proxy if learner.global_step < self.proxy_steps else None
        scores = _ask(proxy or self.reward, rules, [*policy.pairs] * self.rollouts, learner)
        rewards = chances.new_tensor(scores).view(tags.shape[:2])

        entropy = torch.special.entr(chances) + torch.special.entr(1 - chances)
        figures = {
            "train/reward": rewards.mean(),
            "train/rehearsing": float(proxy is not None),
            "train/entropy": (entropy * policy.free).sum() / policy.free.sum().clamp(min=1),
            "train/rewarded_rules": float(len(_rewarded(rules, scores))),
        }
        if evaluator := self.evaluator:
            asked = evaluator.hits + evaluator.misses
            figures["train/cache_hit_rate"] = evaluator.hits / max(1, asked)
        learner.log_dict(figures, batch_size=len(policy.pairs))

        advantages = rewards - rewards.mean(0)
        return Rollouts(tags, advantages.clamp(min=0) if self.clip_negative else advantages)

    def on_validation_start(self, trainer: Trainer, learner: Any) -> None:
        learner.rewarded = {}

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        learner: Any,
        outputs: Any,
        batch: TextBatch,
        index: int,
        dataloader_idx: int = 0,
    ) -> None:
        rules = outputs["rules"]
        scores = _ask(self.reward, rules, batch.pairs, learner)
        learner.rewarded |= _rewarded(rules, scores)
        mean = sum(scores) / len(scores)
        learner.log("valid/reward", mean, prog_bar=True, batch_size=len(scores), sync_dist=True)

    def on_validation_epoch_end(self, trainer: Trainer, learner: Any) -> None:
        learner.log("valid/rewarded_rules", float(len(learner.rewarded)), sync_dist=True)
        if trainer.world_size > 1:
            self.load_state_dict(self.state_dict())

    def state_dict(self) -> dict[str, Any]:
        """Every process's cache, since only the first one's state reaches a checkpoint."""
        if not self.evaluator:
            return {}
        states = gather(self.evaluator.cache_state())
        return states[0] | {
            k: torch.cat([state[k] for state in states]) for k in ("keys", "losses")
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self.evaluator and state_dict:
            self.evaluator.merge_cache(state_dict)


def _ask(reward: Reward, rules: list[Rule], pairs: list[Pair], learner: RuleLearner) -> list[float]:
    with learner.without_autocast():
        answer = reward(rules, pairs)
    try:
        scores = list(map(float, answer))
    except (TypeError, ValueError) as error:
        raise ParalabError(f"A reward must return a list of numbers ({error}).") from error
    if len(scores) != len(rules):
        raise ParalabError(f"The reward gave {len(scores)} numbers for {len(rules)} rules.")
    if not all(map(math.isfinite, scores)):
        raise ParalabError(
            "The reward gave a number that is not finite, which would ruin training."
        )
    return scores


def _rewarded(rules: Sequence[Rule], scores: Sequence[float]) -> dict[Rule, float]:
    return {rule: score for rule, score in zip(rules, scores, strict=True) if score > 0}
