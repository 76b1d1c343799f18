"""Abstract rules (Eq. 1-4): `how do i $1 ? -> what is the best way to $1 ?`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

from paralab.errors import ParalabError
from paralab.text.sentence import Piece, Sentence
from paralab.text.words import SENTENCE_ENDS, Words, is_punctuation, shared_spans, split_words

# Literal words and placeholders. On the left, placeholders count up from 1.
Pattern = tuple[str | int, ...]
# For each placeholder, the positions of the words that it stands for.
Spans = tuple[range, ...]

LEAST_SHARED = 2 / 3

_PLACEHOLDER = re.compile(r"\$(\d{1,6})")


class Rule(NamedTuple):
    """If a sentence follows `left`, write `right` (Eq. 1)."""

    left: Pattern
    right: Pattern

    @classmethod
    def parse(cls, text: str) -> Self:
        sides = [parse_pattern(side) for side in text.split("->")]
        if len(sides) != 2 or not all(sides):
            raise ParalabError("a rule is two patterns with one '->' between them")
        left, right = sides
        numbers = [item for item in left if isinstance(item, int)]
        if len(set(numbers)) < len(numbers):
            raise ParalabError("a placeholder may stand only once on the left")
        if unknown := [item for item in right if isinstance(item, int) and item not in numbers]:
            raise ParalabError(f"${unknown[0]} stands on the right but not on the left")
        left, right = (
            tuple(numbers.index(item) + 1 if isinstance(item, int) else item for item in side)
            for side in sides
        )
        return cls(left, right)

    def __str__(self) -> str:
        return " -> ".join(
            " ".join(f"${item}" if isinstance(item, int) else item for item in side)
            for side in self
        )

    def fill(self, words: Words, spans: Spans) -> Words:
        """Eq. 3: the right side, with each placeholder's words put in."""
        filled: list[str] = []
        for item in self.right:
            if isinstance(item, int):
                span = spans[item - 1]
                filled += words[span.start : span.stop]
            else:
                filled.append(item)
        return tuple(filled)

    def transform(self, words: Words) -> Words | None:
        """Eq. 4: T(r, X), or None where the rule does not match."""
        spans = match(self.left, words)
        return None if spans is None else self.fill(words, spans)

    def closed(self, words: Words) -> "Rule":
        """With the sentence's last mark spelled out, where a placeholder would carry it inwards."""
        last, end = self.left[-1], self.right[-1]
        if isinstance(last, str) or last == end or not words or words[-1] not in SENTENCE_ENDS:
            return self
        right = self.right if end in SENTENCE_ENDS else (*self.right, words[-1])
        rule = Rule((*self.left, words[-1]), right)
        return self if match(rule.left, words) is None else rule

    def explains(self, source: Words, output: Words) -> bool:
        """Whether `output` has this rule's form, and most of each placeholder's words in place."""
        if (closed := self.closed(source)) is not self:
            return closed.explains(source, output)
        spans, places = match(self.left, source), match(self.right, output)
        if spans is None or places is None:
            return False
        if output == self.fill(source, spans):
            return True
        if match(self.right, source) is not None:  # the source had that form already
            return False
        numbers = [item for item in self.right if isinstance(item, int)]
        before = [Counter(source[i] for i in span) for span in spans]
        for number, place in zip(numbers, places, strict=True):
            after = Counter(output[i] for i in place)
            shares = [(bag & after).total() / max(bag.total(), after.total()) for bag in before]
            if shares[number - 1] < max(LEAST_SHARED, *shares):
                return False
        return True

    def apply(self, text: str) -> str | None:
        """T(r, X) on text: the spans keep their capitals, spelling and spacing."""
        sentence = Sentence(text)
        left, right = self.closed(sentence.words)
        spans = match(left, sentence.words)
        if spans is None:
            return None
        pieces: list[Piece] = []
        for item in right:
            pieces += spans[item - 1] if isinstance(item, int) else [item]
        return sentence.render(pieces)


def match(pattern: Pattern, words: Words) -> Spans | None:
    """Eq. 2: what each placeholder stands for, if the whole sentence follows the pattern.

    A placeholder takes one word or more, and as few as it can. The earliest place for a literal
    run leaves most room for the others, so nothing is ever taken back.
    """
    runs = literal_runs(pattern)
    if len(runs) == 1:
        return () if words == runs[0] else None
    start, end = len(runs[0]), len(words) - len(runs[-1])
    if words[:start] != runs[0] or words[end:] != runs[-1]:
        return None
    spans = []
    for run in runs[1:-1]:
        for at in range(start + 1, end - len(run)):
            if words[at : at + len(run)] == run:
                break
        else:
            return None
        spans.append(range(start, at))
        start = at + len(run)
    return (*spans, range(start, end)) if start < end else None


@lru_cache(maxsize=1 << 16)
def literal_runs(pattern: Pattern) -> tuple[Words, ...]:
    """The words before, between and after the placeholders."""
    runs: list[list[str]] = [[]]
    for item in pattern:
        if isinstance(item, int):
            runs.append([])
        else:
            runs[-1].append(item)
    return tuple(map(tuple, runs))


def parse_pattern(text: str) -> Pattern:
    items: list[str | int] = []
    for i, part in enumerate(_PLACEHOLDER.split(text)):
        if i % 2:
            items.append(int(part))
        else:
            for chunk in part.split():
                items += ["'s"] if chunk.lower() in ("'s", "’s") else split_words(chunk)
    return tuple(items)


# For each target word: symbolise it (True), or hold it (False).
Mask = Sequence[bool]


def shared_mask(source: Words, target: Words) -> list[bool]:
    """Symbolise every shared word. No other word can be symbolised."""
    return [word in source for word in target]


def align_and_match(mask: Mask, source: Words, target: Words) -> Rule:
    """Symbolised words that run alike on both sides become one placeholder, longest run first."""
    symbolised = [word if tag else None for word, tag in zip(target, mask, strict=True)]
    left: list[str | int | None] = list(source)
    right: list[str | int | None] = list(target)
    for number, run in enumerate(sorted(shared_spans(source, symbolised)), start=1):
        placeholder = [number, *[None] * (run.length - 1)]
        left[run.source : run.source + run.length] = placeholder
        right[run.target : run.target + run.length] = placeholder
    return Rule(*(tuple(item for item in side if item is not None) for side in (left, right)))


def is_sound(rule: Rule, lemma: Callable[[str], str]) -> bool:
    """Whether the rule is of none of these kinds."""
    harmful = is_catch_all(rule) or only_deletes(rule) or inserts_blindly(rule)
    return not (harmful or adds_a_sentence(rule) or only_inflects(rule, lemma))


def is_catch_all(rule: Rule) -> bool:
    """`$1 $2 ? -> ...`: the left side says too little about a sentence to justify a rewrite."""
    if any(isinstance(a, int) and isinstance(b, int) for a, b in pairwise(rule.left)):
        return True
    words = [isinstance(item, str) and not is_punctuation(item) for item in rule.left]
    return not words[0] and sum(words) < 2


def only_deletes(rule: Rule) -> bool:
    """`what is a $1 -> what is $1`: something is lost, and nothing stands in for it."""
    return _is_within(rule.right, rule.left)


def inserts_blindly(rule: Rule) -> bool:
    """`what is $1 -> what is a $1`: it only adds, and not between two words that it knows."""
    left, right = ([(run[:1], run[-1:]) for run in literal_runs(side)] for side in rule)
    return _is_within(rule.left, rule.right) and left != right


def adds_a_sentence(rule: Rule) -> bool:
    """`who is $1 ? -> who is $1 ? why ?`: it asks something more."""
    left, right = (sum(item in SENTENCE_ENDS for item in side) for side in rule)
    return right > left


def only_inflects(rule: Rule, lemma: Callable[[str], str]) -> bool:
    """`who is $1 -> who are $1`: number or tense changes, but the placeholder cannot follow."""
    left, right = ([lemma(x) if isinstance(x, str) else x for x in side] for side in rule)
    return left == right


def without_final_mark(rule: Rule) -> Rule:
    """`how do i $1 ? -> how can i $1 ?` and the same without `?` are one rule: the wider."""
    match rule.left[-2:]:
        case (int(), str(mark)) if is_punctuation(mark) and rule.right[-2:] == rule.left[-2:]:
            return Rule(rule.left[:-1], rule.right[:-1])
    return rule


def _is_within(part: Pattern, whole: Pattern) -> bool:
    """Whether `part` is `whole` with items left out, punctuation aside."""
    remaining = iter(whole)
    return all(
        item in remaining for item in part if isinstance(item, int) or not is_punctuation(item)
    )
