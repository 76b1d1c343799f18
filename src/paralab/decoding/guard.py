"""Changes of meaning that show in the words, and that models of entailment often overlook."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from paralab.data.stopwords import STOPWORDS
from paralab.data.words import Words, bare, is_punctuation, split_words
from paralab.decoding.terms import find_terms, has_term

_NEGATION = regex.compile(
    r"""no | not | never | none | nothing | nobody | nowhere | neither | without | cannot | \w+n't
    | (?: do | does | did | is | are | was | were | has | have ) nt
    | (?: ca | wo | could | should | would ) nt
    """,
    regex.VERBOSE,
)
_DETERMINERS = frozenset(["a", "an", "the", "my", "your", "our", "their", "his", "her", "'s"])
# What stands on either side of these may change places.
_SYMMETRIC = frozenset(["and", "or", "nor", "vs", "versus", "between", "is", "are", "was", "were"])
_DIRECTIONS = {"from": "from", "to": "to", "into": "to", "before": "before", "after": "after"}


class Guard:
    """Passes the rewordings of a source that keep its terms, its negations and its directions."""

    def __init__(self, source: str, keep: Sequence[str] = ()) -> None:
        self.terms = find_terms(source, keep)
        self._words = split_words(source)
        self._line = _line(self._words)
        # A capital at the start may or may not mark a name, so the word stays, in either case.
        self._opener = {w for w in self._words[:1] if source[0].isupper() and w not in STOPWORDS}

    def passes(self, output: str) -> bool:
        words = split_words(output)
        return (
            _negations(words) == _negations(self._words)
            and all(has_term(output, term) for term in self.terms)
            and self._opener.issubset(words)
            and not self._invents(output)
            and not self._repeats(words)
            and not self._swaps(line := _line(words))
            and not self._turns(line)
        )

    def _invents(self, output: str) -> bool:
        """A name or number that the source does not have."""
        named = {word for term in find_terms(output) for word in split_words(term)}
        return any(not is_punctuation(word) for word in named.difference(self._words))

    def _repeats(self, output: Words) -> bool:
        """A small model's stutter: "to Rome from Paris to Rome"."""
        counts = Counter(word for word in bare(output) if word not in STOPWORDS)
        return any(count > max(1, self._words.count(word)) for word, count in counts.items())

    def _swaps(self, output: Words) -> bool:
        """Two words have changed sides around a third: "Rome to Paris", "Bob paid Alice"."""
        source = self._line
        for i, (pivot, old) in enumerate(pairwise(source)):
            for j, (same, new) in enumerate(pairwise(output)):
                if same == pivot and pivot not in _SYMMETRIC and STOPWORDS.isdisjoint({old, new}):
                    came = new in source[:i] and new not in source[i:]
                    if came and old in output[:j] and old not in output[j:]:
                        return True
        return False

    def _turns(self, output: Words) -> bool:
        """ "from Paris" has become "to Paris", or half of a "from ... to ..." is gone."""
        old, new = set(_directed(self._line)), set(_directed(output))
        if {"from", "to"} <= {marker for marker, _ in old}:
            start = self._line.index("from")
            route = {(m, word) for m, word in old if word in self._line[start:] and word in output}
            if not route <= new:
                return True
        return any(word in {word for _, word in old - new} for _, word in new - old)


def _negations(words: Words) -> int:
    return sum(bool(_NEGATION.fullmatch(word)) for word in words)


def _line(words: Words) -> Words:
    return tuple(word for word in words if word not in _DETERMINERS and not is_punctuation(word))


def _directed(line: Words) -> Iterator[tuple[str, str]]:
    for marker, word in pairwise(line):
        if marker in _DIRECTIONS and word not in STOPWORDS:
            yield _DIRECTIONS[marker], word
