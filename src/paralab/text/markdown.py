"""Markdown: where its prose is, and the marks within a sentence."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import regex

from paralab.text.terms import VERBATIM, pattern
from paralab.text.words import alphanumeric_key

Span = tuple[int, int]

SUFFIXES = (".md", ".markdown")
# One line that is plainly text, though "# of" and <p> are also Markdown's.
_PLAIN = regex.compile(r"\s*+(?:[\p{L}\"'“‘(]|# of |<(?:p|li|div)>)[^\n\r]*\s*")
_FRONT_MATTER = regex.compile(r"(?s)(---|\+\+\+)\r?\n.*?\n\1[^\S\n]*(?:\n|$)")
_LINE = regex.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
# A task, an alert, a footnote or a definition.
_TAG = regex.compile(r"\[(?:[ xX]|![A-Z]+)\](?:\s+|$)|\[\^\w+\]:\s*|: +")
_FORMULA = regex.compile(r"(?m)^\s*(?:\$\$(?!\$)|\\\[|>)")  # this ">" opens no quotation
_CONTAINER = regex.compile(r":::|!!! [a-z]+(?: \"|$)")
_LABEL = regex.compile(r"\*\*[^*]+(?::\*\*|\*\*:)")
_BREAK = regex.compile(r"\s*\n[\s>]*")
MARKED = regex.compile(
    r"""
      (?<![\w\\]) (?! __\w+__ )
                (?| ( \*{1,3} | _{1,3} ) (?![\s*_]) (.{1,1000}?) (?<![\s\\]) (\1) (?![\w*])
                    | ( !?\[ ) ( (?: [^][] | \[[^][]*+\] ){1,1000}+ )
                      ( \] (?: \( (?: [^()]++ | \([^()]*+\) )*+ \) | \[[^][]*+\] ) ) )
    | (?i: """
    + VERBATIM.pattern
    + r") (*SKIP)(*FAIL)",
    regex.VERBOSE | regex.DOTALL,
)
_REFERENCE = regex.compile(r"\[[^][]+\]")


@cache
def _parser(indented_code: bool) -> Any:
    from markdown_it import MarkdownIt

    parser = MarkdownIt().enable("table").disable(["inline", "text_join"])
    return parser if indented_code else parser.disable("code")


def _parse(text: str) -> list[Any]:
    """A text that opens with an indent has indented paragraphs, and no such code."""
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    return _parser(not text.startswith((" ", "\t"))).parse(text)


def prose(text: str) -> Iterator[Span]:
    """Its paragraphs, also in lists and quotations; not its headings, tables, code or HTML."""
    if _PLAIN.fullmatch(text):
        yield 0, len(text)
        return
    lines = _LINE.findall(text)
    offsets = [0, *accumulate(map(len, lines))]
    for opening, inline in pairwise(_parse(text)):
        if opening.type == "paragraph_open" and not _FORMULA.search(inline.content):
            numbers = range(*inline.map)
            yield from _runs(inline.content, [(offsets[n], lines[n]) for n in numbers])


def _runs(content: str, lines: list[tuple[int, str]]) -> list[Span]:
    """A paragraph's lines, joined where they are only wrapped. Each comes with its offset."""
    spans: list[Span] = []
    runs_on = in_listing = False
    before = ""
    for part, (offset, line) in zip(content.split("\n"), lines, strict=False):
        words = part.strip()
        in_listing = part.startswith(("    ", "\t")) and (in_listing or before.endswith(":"))
        tag = _TAG.match(words)
        start = offset + max(0, line.rfind(words))
        first, last = start + (tag.end() if tag else 0), start + len(words.removesuffix("\\"))
        is_prose = first < last and not (in_listing or _CONTAINER.match(words))
        if is_prose and runs_on and not (tag or _LABEL.match(words)):
            spans[-1] = spans[-1][0], last
        elif is_prose:
            spans.append((first, last))
        runs_on, before = is_prose and not part.endswith(("  ", "\\")), words
    return spans


def blocks(lines: list[str]) -> Iterator[tuple[int, str]]:
    """A document in parts that can each be read alone, with the number of their first line."""
    tokens = _parse("\n".join(lines))
    outer = (t for t in tokens if t.map and (not t.level or t.type == "list_item_open"))
    starts = sorted({0, *(t.map[0] for t in outer if not lines[t.map[0]][:1].isspace())})
    for first, last in pairwise([*starts, len(lines)] if lines else []):
        yield first + 1, "\n".join(lines[first:last])


class Marked:
    """A sentence without its emphasis and links. The words that they mark must stay as they are."""

    def __init__(self, sentence: str) -> None:
        self._around, text = ("", ""), _BREAK.sub(" ", sentence)
        found = MARKED.search(text)
        if found and found[1][-1] != "[" and found.span() == (0, len(text)):
            self._around, text = (found[1], found[3]), found[2]
        self.text, end = "", 0
        self._marks: list[tuple[str, int, str]] = []  # a phrase, its times before, and as marked
        for found in MARKED.finditer(text):
            self.text += text[end : found.start()]
            phrase = _unmarked(found[0])
            phrase = phrase if alphanumeric_key(phrase) else found[0]
            self._marks.append((phrase, len(pattern(phrase, True).findall(self.text)), found[0]))
            self.text, end = self.text + phrase, found.end()
        self.text += text[end:]
        self.phrases = [phrase for phrase, *_ in self._marks] + _REFERENCE.findall(self.text)

    def restore(self, output: str) -> str | None:
        """`output` with the marks, unless it is unclear where one belongs."""
        places: list[tuple[int, int, str]] = []
        for phrase, before, marked in self._marks:
            found = list(pattern(phrase, True).finditer(output))
            alike = [other for *_, other in self._marks].count(marked)
            if not before < len(found) == alike == len(pattern(phrase, True).findall(self.text)):
                return None
            opens = found[before][0][0] != phrase[0]  # it has gained or lost the sentence's capital
            cased = marked.replace(phrase[0], found[before][0][0], 1) if opens else marked
            places.append((found[before].start(), found[before].end(), cased))
        end = len(output)
        for first, last, marked in sorted(places, reverse=True):
            if last > end:
                return None
            output, end = output[:first] + marked + output[last:], first
        return output.join(self._around)


def _unmarked(text: str) -> str:
    return MARKED.sub(lambda found: _unmarked(found[2]), text)
