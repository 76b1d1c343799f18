"""The rule evaluator (Eq. 9-14): how widely a rule applies, and how often it helps PG_α."""

import copy
import hashlib
import random
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import torch
from cachetools import LRUCache

from paralab.config import build_settings
from paralab.data.pairs import HELD_OUT, Pair
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.errors import ParalabError
from paralab.inference.generator import Prompt
from paralab.ruler.generator import Generator
from paralab.ruler.index import SentenceIndex
from paralab.ruler.rule import Pattern, Rule, Spans, is_catch_all
from paralab.ruler.settings import EvaluatorSettings
from paralab.text.sentence import Sentence
from paralab.text.words import Words, word_pairs

CACHED_MATCHES = 300_000

Matches = list[tuple[int, Spans]]


class Query(NamedTuple):
    """A rule, and the cluster that it came from, which may not vouch for it."""

    rule: Rule
    cluster: int


class Trial(NamedTuple):
    pair: int  # its number
    draft: Words  # T(r, X)


class Coverage:
    """Samples D_r from `pairs`, in their order, one pair from each cluster."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self.pairs = tuple(pairs)
        self._index = SentenceIndex([pair.source for pair in self.pairs])
        self._matches: LRUCache[tuple[Pattern, int], Matches] = LRUCache(
            CACHED_MATCHES, getsizeof=_cache_cost
        )

    def trials(self, query: Query, size: int) -> list[Trial]:
        """Up to `size` drafts, none from the rule's own cluster."""
        rule, origin = query
        matches = [
            m for m in self._first(rule.left, size + 1) if self.pairs[m[0]].cluster != origin
        ]
        return [Trial(n, rule.fill(self.pairs[n].source, spans)) for n, spans in matches[:size]]

    def _first(self, left: Pattern, size: int) -> Matches:
        if (matches := self._matches.get((left, size))) is None:
            by_cluster: dict[int, tuple[int, Spans]] = {}
            for found in self._index.matches(left):
                by_cluster.setdefault(self.pairs[found[0]].cluster, found)
                if len(by_cluster) == size:
                    break
            matches = self._matches[left, size] = list(by_cluster.values())
        return matches


def _cache_cost(matches: Matches) -> int:
    return min(len(matches) + 4, CACHED_MATCHES)


class Verdict(NamedTuple):
    tried: int  # |D_r|, up to the size of the sample
    helped: int  # those whose loss fell by more than τ

    def score(self, c_min: int) -> float:
        """S(r) (Eq. 14)."""
        coverage = min(self.tried / c_min, 1)  # Eq. 10
        usefulness = self.helped / self.tried if self.tried else 0.0  # Eq. 13
        return coverage * usefulness


class RuleEvaluator:
    """S(r): how widely a rule matches, times how often its draft lowers PG_α's loss.

        evaluator = RuleEvaluator(alpha, data)
        Trainer(max_epochs=1, callbacks=[Reinforce(evaluator)]).fit(RuleLearner(), data)

    Nearly all of the cost is PG_α's, so its losses are cached by pair and draft, which lets
    rules that write the same draft share them.

    Args:
        pg_alpha: A trained Generator. The evaluator keeps a frozen copy.
        data: Its training pairs are those that a rule is tried on.
        settings: `c_min`, `tau`, `catch_alls` and `cache_size`, as in a recipe's `evaluator`.
    """

    def __init__(self, pg_alpha: Generator, data: ParaphraseDataModule, **settings: Any) -> None:
        pg_alpha.require_built()
        self.pg_alpha, self._words = copy.deepcopy(pg_alpha.generator), pg_alpha.vocabulary.words
        self.pg_alpha.network.eval().requires_grad_(False)
        self.corpus, self.seed = data.paired("train"), data.base_seed
        self.settings = build_settings(EvaluatorSettings, settings)
        self.use(self.corpus.draw(random.Random(f"{self.seed} rewards")))

    def __call__(self, rules: Sequence[Rule], pairs: Sequence[Pair]) -> list[float]:
        """S(r) of each rule, which was drawn from the pair beside it."""
        return self.score([Query(r, pair.cluster) for r, pair in zip(rules, pairs, strict=True)])

    def use(self, pairs: Sequence[Pair]) -> None:
        """Try rules on these pairs from now on, in this order."""
        self.coverage, self.hits, self.misses = Coverage(pairs), 0, 0
        self._losses: LRUCache[int, float] = LRUCache(self.settings.cache_size)
        self._fingerprint: str | None = None

    def fresh(self) -> Self:
        """On another draw of pairs, so that luck with the first does not count again."""
        other = copy.copy(self)
        other.use(self.corpus.draw(random.Random(f"{self.seed} fresh")))
        return other

    def losses(self, trials: Sequence[Trial]) -> list[float]:
        """Eq. 12: PG_α's cross-entropy per token of each pair's target, given the draft."""
        examples, texts = [], self.corpus.texts
        for number, draft in trials:
            source, target = (_sentence(texts[side]) for side in self.coverage.pairs[number][:2])
            examples.append(self.pg_alpha.example(Prompt(source, draft), target))
        return self.pg_alpha.losses(examples)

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
        drafted = {trial for tried in trials.values() for trial in tried}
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
        for trial, value in zip(missing, self.losses(missing), strict=True):
            loss[trial] = self._losses[keys[trial]] = value
        return loss

    @property
    def fingerprint(self) -> str:
        """Names all that the cached losses depend on."""
        if self._fingerprint is None:
            data = (self._words, self.coverage.pairs)
            digest = hashlib.sha256(repr(data).encode())
            for weights in self.pg_alpha.network.state_dict().values():
                digest.update(weights.float().cpu().numpy().tobytes())
            self._fingerprint = digest.hexdigest()
        return self._fingerprint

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


# The evaluator comes back to the same pairs with other drafts.
_sentence = lru_cache(maxsize=20_000)(Sentence)


def _digest(trial: Trial) -> int:
    """A key that is small, and the same in every process."""
    digest = hashlib.blake2b(f"{trial.pair} {' '.join(trial.draft)}".encode(), digest_size=8)
    return int.from_bytes(digest.digest(), signed=True)


PROXY_SAMPLE = 96
CACHED_RULES = 300_000
# Of two rules that do as well, the one with fewer placeholders reads better.
PLACEHOLDER_DISCOUNT = 0.93


class ProxyReward:
    """A quick proxy for S(r), which counts word pairs where the evaluator runs PG_α.

    That is cheap enough for a far larger sample, so the reward is less sparse and less noisy.
    """

    def __init__(self, evaluator: RuleEvaluator) -> None:
        self.coverage, self.settings = evaluator.coverage, evaluator.settings
        self._results: LRUCache[Rule, tuple[int, list[int]]] = LRUCache(CACHED_RULES)

    def __call__(self, rules: Sequence[Rule], pairs: Sequence[Pair]) -> list[float]:
        return [self._score(rule, pair.cluster) for rule, pair in zip(rules, pairs, strict=True)]

    def _score(self, rule: Rule, origin: int) -> float:
        if is_catch_all(rule) and not self.settings.catch_alls:
            return 0.0
        if rule not in self._results:
            self._results[rule] = self._try(rule)
        tried, helped = self._results[rule]
        share = (len(helped) - (origin in helped)) / max(tried, self.settings.c_min)
        return share * PLACEHOLDER_DISCOUNT ** sum(isinstance(item, int) for item in rule.left)

    def _try(self, rule: Rule) -> tuple[int, list[int]]:
        """How many clusters the rule was tried on, and those that it helped."""
        trials = self.coverage.trials(Query(rule, HELD_OUT), PROXY_SAMPLE)
        drafted = ((self.coverage.pairs[number], draft) for number, draft in trials)
        return len(trials), [pair.cluster for pair, draft in drafted if _gain(pair, draft) >= 2]


def _gain(pair: Pair, draft: Words) -> int:
    """How many more of the target's word pairs `draft` has than the source does."""
    wanted = word_pairs(pair.target)
    return len(wanted & word_pairs(draft)) - len(wanted & word_pairs(pair.source))
