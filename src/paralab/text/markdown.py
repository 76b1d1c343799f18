"""Where a Markdown text has its prose."""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import regex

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
