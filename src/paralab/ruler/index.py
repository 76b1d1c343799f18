"""Inverted indexes, so that neither coverage nor the choice of a rule scans everything.

Both rest on one fact: a sentence that follows a pattern has all of the pattern's keys, which
are its literal words and word pairs, the sentence's ends counting as words.
"""

import heapq
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from paralab.ruler.rule import Pattern, Rule, Spans, match
from paralab.text.words import Words, word_pairs

Key = str | tuple[str, str]
_END = ""


def sentence_keys(words: Words) -> set[Key]:
    return {_END, *words, *word_pairs(words)}


def pattern_keys(pattern: Pattern) -> list[Key]:
    """Word pairs, and the words that are in no pair. Never empty."""
    items = (_END, *pattern, _END)
    pairs = [(a, b) for a, b in pairwise(items) if isinstance(a, str) and isinstance(b, str)]
    paired = {word for pair in pairs for word in pair}
    lone = [item for item in pattern if isinstance(item, str) and item not in paired]
    return [*pairs, *lone] or [_END]


class SentenceIndex:
    """Finds the sentences that follow a pattern."""

    def __init__(self, sentences: Sequence[Words]) -> None:
        self.sentences = sentences
        self._postings: defaultdict[Key, array[int]] = defaultdict(partial(array, "i"))
        for number, words in enumerate(sentences):
            for key in sentence_keys(words):
                self._postings[key].append(number)

    def matches(self, pattern: Pattern) -> Iterator[tuple[int, Spans]]:
        """Matching sentences by number, in order, and lazily: a caller may need only a few."""
        keys = pattern_keys(pattern)
        if any(key not in self._postings for key in keys):
            return
        postings = (np.frombuffer(self._postings[key], dtype=np.intc) for key in keys)
        rarest, *others = sorted(postings, key=len)
        start, size = 0, 256
        while start < len(rarest):
            numbers = rarest[start : start + size]
            for other in others:
                numbers = numbers[other.take(other.searchsorted(numbers), mode="clip") == numbers]
            for number in numbers.tolist():
                if (spans := match(pattern, self.sentences[number])) is not None:
                    yield number, spans
            start, size = start + size, 2 * size


class RuleIndex:
    """Finds the rules that a sentence follows. Each is filed under its rarest key."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        keys = {rule.left: pattern_keys(rule.left) for rule in rules}
        counts = Counter(key for left in keys.values() for key in left)
        self._numbers: defaultdict[Key, list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            self._numbers[min(keys[rule.left], key=counts.__getitem__)].append(number)

    def matches(self, words: Words) -> Iterator[tuple[int, Spans]]:
        """Matching rules by number, in order, and lazily: a caller may need only the first."""
        filed = (self._numbers[key] for key in self._numbers.keys() & sentence_keys(words))
        for number in heapq.merge(*filed):
            if (spans := match(self.rules[number].left, words)) is not None:
                yield number, spans
