"""BLEU against what a model expects, for minimum-Bayes-risk ranking."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from paralab.data.words import Words

ORDERS = range(1, 5)


class Consensus:
    """Holds the share of references that have each n-gram, so a score takes one pass."""

    def __init__(self, references: Sequence[Words]) -> None:
        self._count = len(references)
        self._length = sum(map(len, references)) / self._count
        self._holders = Counter(
            gram for words in references for n in ORDERS for gram in _grams(words, n)
        )

    def bleu(self, words: Words) -> float:
        """From 0 to 1, with one added to the counts of the longer n-grams."""
        product = 1.0
        for n in ORDERS:
            holders = [self._holders[gram] for gram in _grams(words, n)]
            product *= (sum(holders) / self._count + (n > 1)) / (len(holders) + (n > 1))
        return math.exp(min(0, 1 - self._length / len(words))) * product ** (1 / len(ORDERS))


def _grams(words: Words, n: int) -> Iterator[tuple[Words, int]]:
    """Each with the number of times that it came before, which clips repeats as BLEU does."""
    seen: dict[Words, int] = {}
    for start in range(len(words) - n + 1):
        gram = words[start : start + n]
        seen[gram] = seen.get(gram, -1) + 1
        yield gram, seen[gram]
