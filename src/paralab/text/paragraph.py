"""A text as its sentences, and what stands between them."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from paralab.text.terms import VERBATIM, pattern

_ABBREVIATIONS = """mr mrs ms dr prof st mt vs etc inc ltd co corp jr sr gen gov sen rep rs fig vol
    approx ft lb oz jan feb mar apr aug sep sept oct nov dec"""
_GAP = regex.compile(
    r"""
      (?<= [?!] | (?<! \b(?i:\L<short>) | \b\p{L} | \.\. ) \. ) (?! (?<=\b[Nn]o\.) \s\d )
      (?: ["'”’)\]]+ \K \s++ (?=\P{Ll}) | \s++ )
      (?: (?<=\n\s*) (?:[-*•]|\d+[.)]) \s+ )?
    | (?<!\s) [^\S\n]*+ \n (?: \s* (?:[-*•]|\d+[.)]) \s+ | [^\S\n]* \n \s* )
    """,
    regex.VERBOSE,
    short=_ABBREVIATIONS.split(),
)
_BULLET = regex.compile(r"\s*+(?:(?:[-*•]|\d+[.)])\s+)?")


class Paragraph:
    """A sentence ends at its mark, a blank line or a list's next item; never inside a term."""

    def __init__(self, text: str, keep: Sequence[str] = (), whole: bool = False) -> None:
        """With `whole`, all of it counts as one sentence."""
        self.text = text
        patterns = [] if whole else [VERBATIM, *(pattern(phrase, any_case=True) for phrase in keep)]
        terms = [found.span() for term in patterns for found in term.finditer(text)]
        bullet = _BULLET.match(text)
        start = bullet.end() if bullet else 0
        end = max(start, len(text.rstrip()))
        # An emoji after the last mark is no sentence.
        last_word = max((i for i, character in enumerate(text) if character.isalnum()), default=0)
        gaps = [
            gap.span()
            for gap in (() if whole else _GAP.finditer(text, start, end))
            if gap.end() <= last_word
            and not _runs_on(text, gap)
            and not any(first <= gap.start() < last for first, last in terms)
        ]
        gaps = [(0, start), *gaps, (end, len(text))]
        self.sentences = [text[before[1] : after[0]] for before, after in pairwise(gaps)]
        self._gaps = [text[first:last] for first, last in gaps]

    def join(self, sentences: Sequence[str]) -> str:
        parts = zip(self._gaps, [*sentences, ""], strict=True)
        return "".join(gap + sentence for gap, sentence in parts).strip()


def _runs_on(text: str, gap: regex.Match[str]) -> bool:
    """Where sentences open with capitals, "Yahoo! is" does not end at its mark."""
    follows, mark = text[gap.end() : gap.end() + 1], text[gap.start() - 1]
    initial = next(filter(str.isalpha, text), "")
    return initial.isupper() and follows.islower() and mark in ".!" and "\n" not in gap[0]
