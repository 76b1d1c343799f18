"""The rule evaluator (Eq. 9-14): how widely a rule applies, and how often it helps PG_α."""

import copy
import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from cachetools import LRUCache

from paralab.errors import ParalabError
from paralab.ruler.coverage import Coverage, Query, Trial
from paralab.ruler.generator import Example, Generator
from paralab.ruler.settings import EvaluatorSettings
from paralab.ruler.shape import is_catch_all


class Verdict(NamedTuple):
    tried: int  # |D_r|, up to the size of the sample
    helped: int  # those whose loss fell by more than τ

    def score(self, c_min: int) -> float:
        """S(r) (Eq. 14)."""
        coverage = min(self.tried / c_min, 1)  # Eq. 10
        usefulness = self.helped / self.tried if self.tried else 0.0  # Eq. 13
        return coverage * usefulness


class RuleEvaluator:
    """Scores rules with a frozen copy of PG_α.

    Nearly all of the cost is PG_α's, so its losses are cached by pair and draft, which lets
    rules that write the same draft share them.
    """

    def __init__(self, pg_alpha: Generator, coverage: Coverage, settings: EvaluatorSettings):
        self.pg_alpha = copy.deepcopy(pg_alpha).eval().requires_grad_(False)
        self.coverage, self.settings = coverage, settings
        self.hits = self.misses = 0
        self._losses: LRUCache[int, float] = LRUCache(settings.cache_size)

    def score(self, queries: Sequence[Query], catch_alls: bool | None = None) -> list[float]:
        """S(r) of each rule. `catch_alls` overrides the setting of that name."""
        c_min = self.settings.c_min
        allowed = self.settings.catch_alls if catch_alls is None else catch_alls
        scored = [query for query in queries if allowed or not is_catch_all(query.rule)]
        verdicts = dict(zip(scored, self.judge(scored, c_min), strict=True))
        return [verdicts[query].score(c_min) if query in verdicts else 0.0 for query in queries]

    def judge(self, queries: Sequence[Query], sample_size: int) -> list[Verdict]:
        """Try each rule on up to `sample_size` of the pairs that it matches, all in one batch."""
        pairs = self.coverage.pairs
        trials = {query: self.coverage.trials(query, sample_size) for query in set(queries)}
        drafted = {trial for own in trials.values() for trial in own}
        unaided = {trial.pair: Trial(trial.pair, pairs[trial.pair].source) for trial in drafted}
        loss = self._loss_of(sorted(drafted | set(unaided.values())))

        def helps(trial: Trial) -> bool:  # Eq. 11
            return loss[unaided[trial.pair]] - loss[trial] > self.settings.tau

        return [Verdict(len(trials[query]), sum(map(helps, trials[query]))) for query in queries]

    def _loss_of(self, trials: list[Trial]) -> dict[Trial, float]:
        keys = {trial: _digest(trial) for trial in trials}
        loss = {trial: self._losses[key] for trial, key in keys.items() if key in self._losses}
        missing = [trial for trial in trials if trial not in loss]
        self.hits, self.misses = self.hits + len(loss), self.misses + len(missing)
        pairs = self.coverage.pairs
        examples = [Example(pairs[n].source, draft, pairs[n].target) for n, draft in missing]
        for trial, value in zip(missing, self.pg_alpha.losses(examples), strict=True):
            loss[trial] = self._losses[keys[trial]] = value
        return loss

    @cached_property
    def fingerprint(self) -> str:
        """Names all that the cached losses depend on."""
        data = (self.pg_alpha.writer.vocabulary.words, self.coverage.pairs)
        digest = hashlib.sha256(repr(data).encode())
        for weights in self.pg_alpha.state_dict().values():
            digest.update(weights.cpu().numpy().tobytes())
        return digest.hexdigest()

    def cache_state(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "keys": torch.tensor(list(self._losses), dtype=torch.int64),
            "losses": torch.tensor(list(self._losses.values())),
        }

    def merge_cache(self, state: dict[str, Any]) -> None:
        """Take in the losses of a checkpoint, or of another process."""
        if state["fingerprint"] != self.fingerprint:
            raise ParalabError(
                "This evaluator cache was filled by another PG_α or from other data, "
                "so its losses do not hold here. Start a new run."
            )
        self._losses.update(zip(state["keys"].tolist(), state["losses"].tolist(), strict=True))


def _digest(trial: Trial) -> int:
    """A key that is small, and the same in every process."""
    digest = hashlib.blake2b(f"{trial.pair} {' '.join(trial.draft)}".encode(), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)
