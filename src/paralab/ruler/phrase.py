"""Rules over a phrase, `to buy a ~> to purchase a`, and several rules at work on one sentence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from typing import NamedTuple, Self

from paralab.errors import ParalabError
from paralab.ruler.rule import Rule, match, parse_pattern
from paralab.text.english import AUXILIARIES, article_for
from paralab.text.sentence import Piece, Sentence
from paralab.text.terms import find_terms
from paralab.text.words import Words, split_words

ARROW = "~>"
_QUOTED = re.compile(r"""["“][^"“”]+["”]|(?<!\w)['‘][^'‘’]+['’](?!\w)""")


@dataclass(frozen=True)
class PhraseRule:
    """Wherever `left` stands, write `right`. The words that both begin or end with are context."""

    left: Words
    right: Words

    @classmethod
    def parse(cls, text: str) -> Self:
        sides = [parse_pattern(side) for side in text.split(ARROW)]
        if len(sides) != 2 or not all(sides):
            raise ParalabError(f"a phrase rule is two phrases with one '{ARROW}' between them")
        if any(isinstance(item, int) for side in sides for item in side):
            raise ParalabError(f"a phrase rule has no placeholders: they need '->', not '{ARROW}'")
        return cls(*(tuple(map(str, side)) for side in sides))

    def __str__(self) -> str:
        return f"{' '.join(self.left)} {ARROW} {' '.join(self.right)}"

    @cached_property
    def context(self) -> tuple[int, int]:
        """How many words it has before the change, and after it."""
        before = len(commonprefix([self.left, self.right]))
        return before, len(commonprefix([self.left[before:][::-1], self.right[before:][::-1]]))

    def explains(self, source: Words, output: Words) -> bool:
        """Whether `output` has the right side where `source` has the left."""
        old, new = (
            [len(places(side, words)) for words in (source, output)]
            for side in (self.left, self.right)
        )
        is_gone = old[1] < old[0] or bool(old[0] and places(self.left, self.right))
        has_come = new[1] > new[0] or bool(new[1] == new[0] and places(self.right, self.left))
        return is_gone and has_come

    def transform(self, words: Words) -> Words | None:
        """T(r, X), or None where the rule does not match."""
        found = places(self.left, words)
        for at in reversed(found):
            words = (*words[:at], *self.right, *words[at + len(self.left) :])
        return words if found else None

    def apply(self, text: str) -> str | None:
        """T(r, X) on text."""
        rewrite = Rewrite.of(text).by(self, renames=True)
        return rewrite.text if rewrite else None


AnyRule = Rule | PhraseRule


def parse_rule(text: str) -> AnyRule:
    return PhraseRule.parse(text) if ARROW in text and "->" not in text else Rule.parse(text)


def places(phrase: Words, words: Words) -> list[int]:
    """Where a phrase starts, with no overlaps."""
    found, free = [], 0
    for at, word in enumerate(words):
        if word == phrase[0] and at >= free and words[at : at + len(phrase)] == phrase:
            found.append(at)
            free = at + len(phrase)
    return found


class Rewrite(NamedTuple):
    """A sentence after some rules. No rule changes what another wrote."""

    source: Sentence
    terms: list[range]  # the source's names, numbers and quotations, which phrase rules spare
    pieces: tuple[Piece, ...]
    words: Words
    rules: tuple[AnyRule, ...] = ()

    @classmethod
    def of(cls, text: str, keep: Sequence[str] = ()) -> Self:
        source = Sentence(text)
        terms = filter(None, map(split_words, [*find_terms(text, keep), *_QUOTED.findall(text)]))
        spans = [range(at, at + len(t)) for t in terms for at in places(t, source.words)]
        return cls(source, spans, tuple(range(len(source.words))), source.words)

    @property
    def text(self) -> str:
        return self.source.render(self.pieces)

    def by(self, rule: AnyRule, renames: bool = False) -> Self | None:
        """With one more rule, if it changes something. One that `renames` may take a whole term."""
        if rule in self.rules:
            return None
        pieces = (
            self._by_sentence(rule) if isinstance(rule, Rule) else self._by_phrase(rule, renames)
        )
        words = tuple(self.source.word(piece) for piece in pieces or ())
        if not pieces or words == self.words:
            return None
        return self._replace(pieces=tuple(pieces), words=words, rules=(*self.rules, rule))

    def _by_sentence(self, rule: Rule) -> list[Piece] | None:
        """A sentence has one form, so only one such rule applies."""
        if any(isinstance(earlier, Rule) for earlier in self.rules):
            return None
        left, right = rule.closed(self.words)
        if (spans := match(left, self.words)) is None:
            return None
        carried = {at for span in spans for at in span}
        if any(isinstance(p, str) and at not in carried for at, p in enumerate(self.pieces)):
            return None
        parts = [self.pieces[span.start : span.stop] for span in spans]
        return [p for item in right for p in (parts[item - 1] if isinstance(item, int) else [item])]

    def _by_phrase(self, rule: PhraseRule, renames: bool) -> list[Piece]:
        (before, after), pieces = rule.context, list(self.pieces)
        new = rule.right[before : len(rule.right) - after]
        for at in reversed(places(rule.left, self.words)):
            start, end = at + before, at + len(rule.left) - after
            if self._is_free(start, end, renames):
                pieces[start:end] = new
                if 0 < start < len(pieces) and self.words[start - 1] in ("a", "an"):
                    article = article_for(self.source.word(pieces[start]))
                    if article != self.words[start - 1] and self._is_free(start - 1, start, False):
                        pieces[start - 1] = article
        return pieces

    def _is_free(self, start: int, end: int, renames: bool) -> bool:
        """Whether these words may change. "must not" is no "have to not"."""
        old, around = self.pieces[start:end], self.pieces[max(0, start - 1) : end + 1]
        if any(isinstance(piece, str) for piece in old):
            return False
        if old and self.words[end - 1] in AUXILIARIES and self.words[end : end + 1] == ("not",):
            return False
        if not old:
            return not any(all(piece in term for piece in around) for term in self.terms)
        touched = [term for term in self.terms if any(piece in term for piece in old)]
        return all(renames and set(term) <= set(old) for term in touched)
