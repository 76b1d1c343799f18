"""The rule evaluator (Eq. 9-14): how widely a rule applies, and how often it helps PG_α."""

import copy
import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from cachetools import LRUCache

from paralab.data.corpus import Pair
from paralab.data.words import Words
from paralab.errors import ParalabError
from paralab.ruler.generator import Example, Generator
from paralab.ruler.index import SentenceIndex
from paralab.ruler.rule import Pattern, Rule, Spans
from paralab.ruler.settings import EvaluatorSettings


class Query(NamedTuple):
    """A rule, and the cluster that it came from, which may not vouch for it."""

    rule: Rule
    cluster: int


class Verdict(NamedTuple):
    tried: int  # |D_r|, up to the size of the sample
    helped: int  # those whose loss fell by more than τ


class RuleEvaluator:
    """Scores rules on `pairs`, in their order, with a frozen copy of PG_α.

    Nearly all of the cost is PG_α's, so its losses are cached by pair and draft, which lets
    rules that write the same draft share them.
    """

    def __init__(self, pg_alpha: Generator, pairs: Sequence[Pair], settings: EvaluatorSettings):
        self.pg_alpha = copy.deepcopy(pg_alpha).eval().requires_grad_(False)
        self.pairs, self.settings = tuple(pairs), settings
        self.hits = self.misses = 0
        self._index = SentenceIndex([pair.source for pair in self.pairs])
        self._losses: LRUCache[int, float] = LRUCache(settings.cache_size)
        self._samples: LRUCache[tuple[Pattern, int], list[tuple[int, Spans]]] = LRUCache(
            max(1, settings.cache_size // 4), getsizeof=lambda sample: len(sample) + 1
        )

    def score(self, queries: Sequence[Query]) -> list[float]:
        """S(r) = s_c(r) * s_u(r) (Eq. 14)."""
        c_min = self.settings.c_min
        scores = []
        for tried, helped in self.judge(queries, c_min):
            coverage = min(tried / c_min, 1)  # Eq. 10
            usefulness = helped / tried if tried else 0.0  # Eq. 13
            scores.append(coverage * usefulness)
        return scores

    def judge(self, queries: Sequence[Query], sample_size: int) -> list[Verdict]:
        """Try each rule on up to `sample_size` of the pairs that it matches, all in one batch."""
        trials = {query: self._drafts(query, sample_size) for query in dict.fromkeys(queries)}
        drafted = {trial for own in trials.values() for trial in own}
        plain = {(number, self.pairs[number].source) for number, _ in drafted}
        loss = self._loss_of(sorted(drafted | plain))

        def helps(number: int, draft: Words) -> bool:  # Eq. 11
            return loss[number, self.pairs[number].source] - loss[number, draft] > self.settings.tau

        return [
            Verdict(len(trials[query]), sum(helps(*trial) for trial in trials[query]))
            for query in queries
        ]

    def _drafts(self, query: Query, size: int) -> list[tuple[int, Words]]:
        """T(r, X) for each pair of D_r (Eq. 9), leaving out the rule's own cluster."""
        rule, own = query
        if rule.left == rule.right:
            return []
        sample = [m for m in self._sample(rule.left, size + 1) if self.pairs[m[0]].cluster != own]
        return [(n, rule.fill(self.pairs[n].source, spans)) for n, spans in sample[:size]]

    def _sample(self, left: Pattern, size: int) -> list[tuple[int, Spans]]:
        """The first matches, one from each cluster: a popular question has but one vote."""
        if (sample := self._samples.get((left, size))) is None:
            by_cluster: dict[int, tuple[int, Spans]] = {}
            for found in self._index.matches(left):
                by_cluster.setdefault(self.pairs[found[0]].cluster, found)
                if len(by_cluster) == size:
                    break
            sample = list(by_cluster.values())
            if len(sample) < self._samples.maxsize:
                self._samples[left, size] = sample
        return sample

    def _loss_of(self, trials: list[tuple[int, Words]]) -> dict[tuple[int, Words], float]:
        keys = {trial: _digest(*trial) for trial in trials}
        loss = {trial: self._losses[key] for trial, key in keys.items() if key in self._losses}
        missing = [trial for trial in trials if trial not in loss]
        self.hits, self.misses = self.hits + len(loss), self.misses + len(missing)
        examples = [Example(self.pairs[n].source, d, self.pairs[n].target) for n, d in missing]
        for trial, value in zip(missing, self.pg_alpha.losses(examples), strict=True):
            loss[trial] = self._losses[keys[trial]] = value
        return loss

    def fingerprint(self) -> str:
        """Names all that the cached losses depend on."""
        digest = hashlib.sha256(repr((self.pg_alpha.vocabulary.words, self.pairs)).encode())
        for weights in self.pg_alpha.state_dict().values():
            digest.update(weights.cpu().numpy().tobytes())
        return digest.hexdigest()

    def cache_state(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint(),
            "keys": torch.tensor(list(self._losses), dtype=torch.int64),
            "losses": torch.tensor(list(self._losses.values())),
        }

    def merge_cache(self, state: dict[str, Any]) -> None:
        """Take in the losses of a checkpoint, or of another process."""
        if state["fingerprint"] != self.fingerprint():
            raise ParalabError(
                "This evaluator cache was filled by another PG_α or from other data, "
                "so its losses do not hold here. Start a new run."
            )
        self._losses.update(zip(state["keys"].tolist(), state["losses"].tolist(), strict=True))


def _digest(number: int, draft: Words) -> int:
    """A key that is small, and the same in every process."""
    digest = hashlib.blake2b(f"{number} {' '.join(draft)}".encode(), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)
