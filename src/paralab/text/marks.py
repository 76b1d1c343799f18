"""The marks within a sentence: slots, and Markdown's emphasis and links."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import regex

from paralab.text.slots import LABELLED, slot_fault
from paralab.text.terms import VERBATIM, pattern
from paralab.text.words import alphanumeric_key

_BREAK = regex.compile(r"\s*\n[\s>]*")
MARKED = regex.compile(
    r"""
      (?<![\w\\]) (?! __\w+__ )
                (?| ( \*{1,3} | _{1,3} ) (?![\s*_]) (.{1,1000}?) (?<![\s\\]) (\1) (?![\w*])
                    | ( !?\[ ) ( (?: [^][] | \[[^][]*+\] ){1,1000}+ )
                      ( \] (?: \( (?: [^()]++ | \([^()]*+\) )*+ \)
                             | \[ (?: [^][]++ | \[[^][]*+\] )*+ \]
                             | \{ (?: [^{}]++ | \{[^{}]*+\} )*+ \} ) ) )
    | (?i: """
    + VERBATIM.pattern
    + r") (*SKIP)(*FAIL)",
    regex.VERBOSE | regex.DOTALL,
)
_REFERENCE = regex.compile(r"\[[^][]+\]")


class Mark(NamedTuple):
    phrase: str  # what stands for it in the plain sentence
    written: str

    @property
    def is_slot(self) -> bool:
        return bool(LABELLED.fullmatch(self.written))

    def over(self, found: str) -> str:
        """It may gain or lose the sentence's capital, unless it is a slot."""
        recased = self.written.replace(self.phrase[0], found[0], 1)
        return self.written if self.is_slot else recased


class Marked:
    """A sentence without its marks. The words that they mark must stay as they are."""

    def __init__(self, sentence: str) -> None:
        self._around, text = ("", ""), _BREAK.sub(" ", sentence)
        found = MARKED.search(text)
        if found and found[1][-1] != "[" and found.span() == (0, len(text)):
            self._around, text = (found[1], found[3]), found[2]
        spans = list(MARKED.finditer(text))
        edges = [0, *(edge for found in spans for edge in found.span()), len(text)]
        gaps = [text[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True)]
        self._source, self._marks = text, [Mark(_phrase(found[0]), found[0]) for found in spans]
        names = (name for n in count(1) if (name := f"{{slot{n}}}") not in text)
        self.text = _joined(gaps, self._marks)
        while unclear := self._unclear_slot():
            named = unclear._replace(phrase=next(names))
            self._marks = [named if mark == unclear else mark for mark in self._marks]
            self.text = _joined(gaps, self._marks)
        self.phrases = [mark.phrase for mark in self._marks] + _REFERENCE.findall(self.text)

    def restore(self, output: str) -> str | None:
        """`output` with the marks, unless one's place is unclear, or a slot has another role."""
        if slot_fault(self.text, output):  # a retrieved sentence may bring its own
            return None
        places: list[tuple[int, int, str]] = []
        for mark in set(self._marks):
            if not (self._is_clear(mark, self.text) and self._is_clear(mark, output)):
                return None
            found = pattern(mark.phrase, True).finditer(output)
            places += ((place.start(), place.end(), mark.over(place[0])) for place in found)
        end = len(output)
        for first, last, written in sorted(places, reverse=True):
            if last > end:
                return None
            output, end = output[:first] + written + output[last:], first
        return None if slot_fault(self._source, output) else output.join(self._around)

    def _is_clear(self, mark: Mark, text: str) -> bool:
        """Whether the text has its words just as often as they have this mark."""
        return len(pattern(mark.phrase, True).findall(text)) == self._marks.count(mark)

    def _unclear_slot(self) -> Mark | None:
        """One that needs a placeholder, since a value is part of a word or stands elsewhere too.

        Of "[my](owner) list [my jams](list)" it is the longer, which leaves the sentence readable.
        """
        slots = [mark for mark in self._marks if mark.is_slot and mark.phrase[0] != "{"]
        unclear = (pattern(s.phrase, True) for s in slots if not self._is_clear(s, self.text))
        holders = (slot for value in unclear for slot in slots if value.search(slot.phrase))
        return max(holders, key=lambda slot: len(slot.phrase), default=None)


def _joined(gaps: Sequence[str], marks: Sequence[Mark]) -> str:
    return gaps[0] + "".join(mark.phrase + gap for mark, gap in zip(marks, gaps[1:], strict=True))


def _phrase(written: str) -> str:
    return phrase if alphanumeric_key(phrase := _unmarked(written)) else written


def _unmarked(text: str) -> str:
    return MARKED.sub(lambda found: _unmarked(found[2]), text)
