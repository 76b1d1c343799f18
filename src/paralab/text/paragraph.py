"""A text as its sentences, and what stands between them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from paralab.text.markdown import Span, prose
from paralab.text.marks import MARKED
from paralab.text.terms import VERBATIM, pattern

MAX_CHARACTERS = 20_000  # a longer text is left in one piece, for its reader to refuse
_ABBREVIATIONS = """mr mrs ms dr prof st mt vs etc inc ltd co corp jr sr gen gov sen rep rs fig vol
    approx ft lb oz jan feb mar apr aug sep sept oct nov dec"""
_GAP = regex.compile(
    r"""
      (?<= [?!] | (?<! \b(?i:\L<short>) | \b\p{L} | \.\. ) \. ) (?! (?<=\b[Nn]o\.) \s\d )
      (?: (?: ["'”’)\]*_] | \[\^\w+\] )+ \K \s++ (?=\P{Ll}) | \s++ )
      (?: (?<=\n\s*) (?: (?:[-*•]|\d+[.)]) \s+ | >[\s>]* ) )?
    | (?<!\s) [^\S\n]*+ \n (?: \s* (?:[-*•]|\d+[.)]) \s+ | [^\S\n]* \n \s* )
    """,
    regex.VERBOSE,
    short=_ABBREVIATIONS.split(),
)
_BULLET = regex.compile(r"\s*+(?:(?:[-*•]|\d+[.)])\s+)?")


class Paragraph:
    """A sentence ends at its mark, a blank line or a list's next item; never inside a term.

    In Markdown, only the prose has sentences.
    """

    def __init__(self, text: str, keep: Sequence[str] = (), whole: bool = False) -> None:
        """With `whole`, each run of prose counts as one sentence."""
        self.text = text
        is_read = len(text) <= MAX_CHARACTERS and any(map(str.isalnum, text))
        terms = [VERBATIM, MARKED, *(pattern(phrase, any_case=True) for phrase in keep)]
        spans = [
            (start + first, start + last)
            for start, end in (prose(text) if is_read else [(0, len(text))])
            for first, last in _sentences(text[start:end], terms if is_read and not whole else None)
        ]
        self.sentences = [text[first:last] for first, last in spans]
        edges = [(0, 0), *spans, (len(text), 0)]
        self._gaps = [text[before[1] : after[0]] for before, after in pairwise(edges)]

    def join(self, sentences: Sequence[str]) -> str:
        parts = zip(self._gaps, [*sentences, ""], strict=True)
        return "".join(gap + sentence for gap, sentence in parts).strip()


def _sentences(text: str, patterns: Sequence[regex.Pattern[str]] | None) -> Iterator[Span]:
    """None of them ends within a match of the `patterns`. With None, there is one."""
    terms = [found.span() for term in patterns or () for found in term.finditer(text)]
    bullet = _BULLET.match(text)
    start = bullet.end() if bullet else 0
    end = max(start, len(text.rstrip()))
    # An emoji after the last mark is no sentence.
    last_word = max((i for i, character in enumerate(text) if character.isalnum()), default=0)
    gaps = [
        gap.span()
        for gap in (_GAP.finditer(text, start, end) if patterns else ())
        if gap.end() <= last_word
        and not _runs_on(text, gap)
        and not any(first <= gap.start() < last for first, last in terms)
    ]
    for before, after in pairwise([(0, start), *gaps, (end, len(text))]):
        yield before[1], after[0]


def _runs_on(text: str, gap: regex.Match[str]) -> bool:
    """Where sentences open with capitals, "Yahoo! is" does not end at its mark."""
    follows, mark = text[gap.end() : gap.end() + 1], text[gap.start() - 1]
    initial = next(filter(str.isalpha, text), "")
    return initial.isupper() and follows.islower() and mark in ".!" and "\n" not in gap[0]
