"""A quick proxy for S(r), which the learner practises on before it meets the evaluator."""

from collections.abc import Sequence

from cachetools import LRUCache

from paralab.data.corpus import HELD_OUT, Pair
from paralab.data.words import Words, word_pairs
from paralab.ruler.coverage import Coverage, Query
from paralab.ruler.rule import Rule
from paralab.ruler.settings import EvaluatorSettings
from paralab.ruler.shape import is_catch_all

SAMPLE = 96
CACHED_RULES = 300_000
# Of two rules that do as well, the one with fewer placeholders reads better.
PLACEHOLDER_DISCOUNT = 0.93


class Rehearsal:
    """Counts word pairs where the evaluator runs PG_α.

    That is cheap enough for a far larger sample, so the reward is less sparse and less noisy.
    """

    def __init__(self, coverage: Coverage, settings: EvaluatorSettings) -> None:
        self.coverage, self.settings = coverage, settings
        self._results: LRUCache[Rule, tuple[int, list[int]]] = LRUCache(CACHED_RULES)

    def score(self, queries: Sequence[Query]) -> list[float]:
        return [self._score(*query) for query in queries]

    def _score(self, rule: Rule, own_cluster: int) -> float:
        if is_catch_all(rule) and not self.settings.catch_alls:
            return 0.0
        if rule not in self._results:
            self._results[rule] = self._try(rule)
        tried, helped = self._results[rule]
        share = (len(helped) - (own_cluster in helped)) / max(tried, self.settings.c_min)
        return share * PLACEHOLDER_DISCOUNT ** sum(isinstance(item, int) for item in rule.left)

    def _try(self, rule: Rule) -> tuple[int, list[int]]:
        """How many clusters the rule was tried on, and those that it helped."""
        trials = self.coverage.trials(Query(rule, HELD_OUT), SAMPLE)
        drafted = ((self.coverage.pairs[number], draft) for number, draft in trials)
        return len(trials), [pair.cluster for pair, draft in drafted if _gain(pair, draft) >= 2]


def _gain(pair: Pair, draft: Words) -> int:
    """How many more of the target's word pairs `draft` has than the source does."""
    wanted = word_pairs(pair.target)
    return len(wanted & word_pairs(draft)) - len(wanted & word_pairs(pair.source))
