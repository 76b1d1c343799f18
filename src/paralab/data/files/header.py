"""Which of a file's first records is its header."""

import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from paralab.data.files.formats import Record

# True for the key of a column that the caller knows, and NAMED for one that the user has named.
Known = Callable[[str], Any]
NAMED = 1000
MOST_LINES_ABOVE = 30

Grid = list[list[str]]

_is_number = re.compile(r"\W?\d[\d\W]*").fullmatch
_is_closed = re.compile(r"\D[.?!。？]$").search
_is_long = re.compile(r"(\S+\s+){3}").match
_has_words = re.compile(r"\s").search
_TRAITS = (_is_number, _is_closed, _is_long, _has_words)


def column_key(name: object) -> str:
    """The same for "Sentence 1" and "sentence_1"."""
    return re.sub(r"[\W_]", "", str("" if name is None else name).casefold())


class Header(NamedTuple):
    keys: list[str]  # none, if the file has no header
    rows_from: int = 0  # the place of the first row among the records
    known: int = 0  # how many of the keys are
    doubt: Record | None = None  # which is read as a row, but is unlike the others


def find_header(head: Sequence[Record], known: Known, given: bool | None = None) -> Header:
    """It goes by `known` names, unless it is `given` whether there is one."""
    grid = [["" if cell is None else str(cell).strip() for cell in own.cells] for own in head]
    filled = [sum(map(bool, cells)) for cells in grid]
    if given is False or not any(filled):
        return Header([])
    if found := _by_names(grid, known):
        return found
    place = next(i for i, count in enumerate(filled) if count >= min(2, max(filled)))
    keys = list(map(column_key, grid[place]))
    if given:
        return Header(keys, place + 1)
    counts = list(map(str, range(len(keys))))
    if len(keys) > 1 and keys in (counts, ["", *counts[:-1]]):  # pandas' columns without names
        return Header([], place + 1)
    recurs, _, unlike = _compared(grid, place)
    is_a_row = (recurs or any(map(_is_number, grid[place]))) and not any(map(known, keys))
    return Header([], doubt=head[place] if unlike and not is_a_row else None)


def _by_names(grid: Grid, known: Known) -> Header | None:
    """The first record with the user's name, or else the one with the most known names."""
    best, widest = Header([]), 0
    for place, cells in enumerate(grid[:MOST_LINES_ABOVE]):
        keys = list(map(column_key, cells))
        found = [own for key in keys if key and (own := known(key))]
        width = max((i + 1 for i, cell in enumerate(cells) if cell), default=0)
        count = NAMED + (width > 1) if NAMED in found else len(found)  # a title may have it too
        is_apart = width > widest or (widest == 1 and not any(grid[place - 1]))  # from a title
        if count > best.known and (count >= NAMED or _is_header(grid, place, count, is_apart)):
            best = Header(keys, place + 1, count)
        widest = max(widest, width)
    return best if best.known else None


def _is_header(grid: Grid, place: int, names: int, is_apart: bool) -> bool:
    """Unlike "question" among labels, and "Question?" among sentences."""
    recurs, like, unlike = _compared(grid, place)
    if recurs or all(map(_is_closed, grid[place])):
        return False
    return (unlike or not like) if is_apart else (unlike and names > 1)


def _compared(grid: Grid, place: int) -> tuple[bool, bool, bool]:
    """Whether any cell recurs in its column, has a trait of most cells beneath, or lacks one."""
    own, recurs, like, unlike = grid[place], False, False, False
    for i, cell in filter(itemgetter(1), enumerate(own)):
        rows = (row for row in grid[place + 1 :] if row != own)  # joined files repeat a header
        beneath = [row[i] for row in rows if any(row[i : i + 1])]
        usual = [has for has in _TRAITS if len(list(filter(has, beneath))) > 0.6 * len(beneath)]
        recurs |= cell in beneath
        like |= any(has(cell) for has in usual if has is not _has_words)
        unlike |= not all(has(cell) for has in usual)
    return recurs, like, unlike
