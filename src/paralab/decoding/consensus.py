"""Minimum Bayes risk: a text's other candidates stand in for the references that it lacks."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from paralab.data.words import Words

ORDERS = (1, 2, 3, 4)
# What an order with no match counts, as in nltk's first smoothing method.
SMOOTHING = 0.1


class Consensus:
    def __init__(self, source: Words, candidates: Iterable[Words], weight: float) -> None:
        """`weight` is iBLEU's. Copies get no vote, since no reference is one."""
        self.source, self.weight = source, weight
        self.votes = Counter(words for words in candidates if words != source) or Counter([source])

    def expected_ibleu(self, output: Words) -> float:
        """Shifted, so that it runs from 0 to 1."""
        total = sum(count * bleu(output, words) for words, count in self.votes.items())
        likeness, self_bleu = total / self.votes.total(), bleu(output, self.source)
        return self.weight * likeness + (1 - self.weight) * (1 - self_bleu)


def bleu(output: Words, reference: Words) -> float:
    """Sentence BLEU from 0 to 1. nltk's is the same, but too slow for every pair of candidates."""
    matches = [len(a & b) for a, b in zip(_ngrams(output), _ngrams(reference), strict=True)]
    if not matches[0]:
        return 0.0
    precisions = ((m or SMOOTHING) / max(1, len(output) - i) for i, m in enumerate(matches))
    brevity = math.exp(min(0, 1 - len(reference) / len(output)))
    return brevity * math.prod(precisions) ** (1 / len(ORDERS))


@lru_cache(maxsize=1024)
def _ngrams(words: Words) -> list[set[tuple[Words, int]]]:
    """Repeats are numbered, so that intersecting two sets clips their counts."""
    counts = (Counter(words[i : i + n] for i in range(len(words) - n + 1)) for n in ORDERS)
    return [{(gram, k) for gram, count in own.items() for k in range(count)} for own in counts]
