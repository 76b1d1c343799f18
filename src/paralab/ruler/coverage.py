"""D_r (Eq. 9): the training pairs that a rule matches, and its drafts of them."""

from collections.abc import Sequence
from typing import NamedTuple

from cachetools import LRUCache

from paralab.data.corpus import Pair
from paralab.data.words import Words
from paralab.ruler.index import SentenceIndex
from paralab.ruler.rule import Pattern, Rule, Spans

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
            CACHED_MATCHES, getsizeof=lambda matches: min(len(matches) + 4, CACHED_MATCHES)
        )

    def trials(self, query: Query, size: int) -> list[Trial]:
        """Up to `size` drafts, none from the rule's own cluster."""
        rule, own = query
        matches = [m for m in self._first(rule.left, size + 1) if self.pairs[m[0]].cluster != own]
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
