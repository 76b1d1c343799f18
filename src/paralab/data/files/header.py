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
_is_lower, _is_word = re.compile(r"[a-z]").match, re.compile(r"\S+").fullmatch
_is_year = re.compile(r"(19|20)\d\d").fullmatch
_TRAITS = (_is_number, _is_closed, _is_long)  # of data, and seldom of a name
_HABITS = (_is_lower, _is_word)  # which tell only if nearly all of a column has them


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
    # Past any title. pandas leaves the name of an index empty.
    full = (i for i, count in enumerate(filled) if count >= min(2, max(filled)))
    place = 0 if filled[0] and grid[0][:1] == [""] and head[0].written else next(full)
    keys = list(map(column_key, grid[place]))
    if given:
        return Header(keys, place + 1)
    counts = list(map(str, range(len(keys))))
    if keys in (counts, ["", *counts[:-1]]):  # pandas' columns without names
        return Header([], place + 1)
    recurs, _, unlike = _compared(grid, place)
    has_number = any(_is_number(cell) and not _is_year(cell) for cell in grid[place])
    is_a_row = (recurs or has_number) and not any(map(known, keys))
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
    own, beneath = grid[place], [row for row in grid[place + 1 :] if any(row)]
    if recurs or all(map(_is_closed, own)) or (place and not beneath):
        return False
    is_cut = len(own) > 1 and 2 * sum(len(row) == 1 for row in beneath) > len(beneath)
    if names == 1 and (is_cut or (place and any(map(_is_closed, own)))):  # "Question, why?"
        return False
    return (unlike or not like) if is_apart else (unlike and names > 1)


def _compared(grid: Grid, place: int) -> tuple[bool, bool, bool]:
    """Whether any cell recurs in its column, has a trait of most cells beneath, or lacks one."""
    own, recurs, like, unlike = grid[place], False, False, False
    for i, cell in filter(itemgetter(1), enumerate(own)):
        rows = (row for row in grid[place + 1 :] if row != own)  # joined files repeat a header
        beneath = [row[i] for row in rows if any(row[i : i + 1])]
        counts = {has: len(list(filter(has, beneath))) for has in (*_TRAITS, _has_words, *_HABITS)}
        most, nearly_all = 0.6 * len(beneath), max(0.9 * len(beneath), 1)
        usual = [has for has, n in counts.items() if n > (nearly_all if has in _HABITS else most)]
        recurs |= cell in beneath
        like |= any(has(cell) for has in usual if has in _TRAITS)
        unlike |= not all(has(cell) for has in usual)
    return recurs, like, unlike
