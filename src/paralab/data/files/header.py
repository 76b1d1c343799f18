"""Which of a file's first lines is its header, and how wide it is if it has none."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, NamedTuple

# True for the key of a column that the caller knows, and NAMED for one that the user has named.
Known = Callable[[str], Any]
NAMED = 1000
Grid = Iterable[tuple[int, list[Any]]]


def column_key(name: object) -> str:
    """The same for "Sentence 1" and "sentence_1"."""
    return re.sub(r"[\W_]", "", str("" if name is None else name).casefold())


class Header(NamedTuple):
    known: int
    names: list[str]
    line: int = 0
    lines_above: int = 0


def find_header(head: Grid, known: Known, least: int) -> Header:
    best, above, widest = Header(0, []), 0, 0
    for line, cells in head:
        names = list(map(column_key, cells))
        found, filled = (
            [own for name in names if name and (own := known(name))],
            sum(map(bool, names)),
        )
        # The first line with the user's name wins, unless it is a title and a later one is not.
        count = NAMED + (filled > 1) if NAMED in found else len(found)
        # "Question?" among sentences is one of them, and so is "question" among labels.
        is_sentence = above and any(str(cell).endswith(tuple(".?!")) for cell in cells)
        is_row = (is_sentence and 1 in (count, filled)) or (count == 1 and 1 < filled <= widest)
        if count >= least and count > best.known and not is_row:
            best = Header(count, names, line, above)
        above, widest = above + any(names), max(widest, filled)
    return best


def no_header(head: Grid, width: int) -> Header:
    """Where columns have no names, pandas writes 0, 1, ... above them."""
    line, cells = next(iter(head), (0, []))
    counts = list(map(str, range(width)))
    if width > 1 and list(map(column_key, cells)) in (counts, ["", *counts[:-1]]):
        return Header(0, _numbers(width), line, lines_above=1)
    return Header(0, _numbers(width))


def usual_width(head: Grid, delimiter: str) -> int:
    """1, unless most lines hold the delimiter, and not just as prose holds a comma."""
    rows = [cells for _, cells in head if any(map(str.strip, cells))]
    if 2 * sum(len([c for c in cells if c.strip()]) > 1 for cells in rows) <= len(rows):
        return 1
    widths = Counter(map(len, rows))
    breaks = [[a[-1:].isalpha() and b.startswith(" ") for a, b in pairwise(row)] for row in rows]
    if delimiter == "\t":
        return max(widths)
    if delimiter != "|" and 2 * sum(map(all, breaks)) > len(rows):
        return 1
    [(usual, count)] = widths.most_common(1)
    return usual if count > 0.8 * len(rows) else 1 if any(map(any, breaks)) else max(widths)


def _numbers(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]
