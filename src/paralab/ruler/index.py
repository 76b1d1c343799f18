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

from paralab.ruler.phrase import AnyRule, PhraseRule, places
from paralab.ruler.rule import Pattern, Spans, match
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


def rule_keys(rule: AnyRule) -> list[Key]:
    return pattern_keys((1, *rule.left, 2) if isinstance(rule, PhraseRule) else rule.left)


def _matches(rule: AnyRule, words: Words) -> bool:
    if isinstance(rule, PhraseRule):
        return bool(places(rule.left, words))
    return match(rule.left, words) is not None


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
        for number in self._having(pattern_keys(pattern)):
            if (spans := match(pattern, self.sentences[number])) is not None:
                yield number, spans

    def covered(self, rule: AnyRule) -> Iterator[int]:
        """The same, for a rule of either kind."""
        return (n for n in self._having(rule_keys(rule)) if _matches(rule, self.sentences[n]))

    def _having(self, keys: list[Key]) -> Iterator[int]:
        if any(key not in self._postings for key in keys):
            return
        postings = (np.frombuffer(self._postings[key], dtype=np.intc) for key in keys)
        rarest, *others = sorted(postings, key=len)
        start, size = 0, 256
        while start < len(rarest):
            numbers = rarest[start : start + size]
            for other in others:
                numbers = numbers[other.take(other.searchsorted(numbers), mode="clip") == numbers]
            yield from numbers.tolist()
            start, size = start + size, 2 * size


class RuleIndex:
    """Finds the rules that a sentence follows. Each is filed under its rarest key."""

    def __init__(self, rules: Sequence[AnyRule]) -> None:
        self.rules = rules
        keys = {(type(rule), rule.left): rule_keys(rule) for rule in rules}
        counts = Counter(key for left in keys.values() for key in left)
        self._numbers: defaultdict[Key, list[int]] = defaultdict(list)
        for number, rule in enumerate(rules):
            self._numbers[min(keys[type(rule), rule.left], key=counts.__getitem__)].append(number)

    def matches(self, words: Words) -> Iterator[int]:
        """Matching rules by number, in order, and lazily: a caller may need only the first."""
        filed = (self._numbers[key] for key in self._numbers.keys() & sentence_keys(words))
        return (number for number in heapq.merge(*filed) if _matches(self.rules[number], words))
