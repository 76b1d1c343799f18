"""Which of a file's first records is its header."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from paralab.data.files.formats import Record

# True for the key of a column that the caller knows, and NAMED for one that the user has named.
Known = Callable[[str], Any]
NAMED = 1000
MOST_LINES_ABOVE = 30

_TRAITS = {
    "number": re.compile(r"\W?\d[\d\W]*").fullmatch,
    "closed": re.compile(r"\D[.?!。？]$").search,
    "long": re.compile(r"(\S+\s+){3}").match,
}


def column_key(name: object) -> str:
    """The same for "Sentence 1" and "sentence_1"."""
    return re.sub(r"[\W_]", "", str("" if name is None else name).casefold())


class Header(NamedTuple):
    place: int  # among the records
    known: int = 0  # how many of its names are
    sure: bool = True


def find_header(head: Sequence[Record], known: Known) -> Header | None:
    """The record with the user's name or the most known ones, unless it reads as a row. Failing
    that, and unsure, the first record below any title, if it is unlike the rows."""
    grid = [["" if cell is None else str(cell).strip() for cell in own.cells] for own in head]
    best, widest = Header(0), 0
    for place, cells in enumerate(grid[:MOST_LINES_ABOVE]):
        found = [own for cell in cells if (key := column_key(cell)) and (own := known(key))]
        width = max((i + 1 for i, cell in enumerate(cells) if cell), default=0)
        # The first line with the user's name wins, unless it is a title and a later one is not.
        count = NAMED + (width > 1) if NAMED in found else len(found)
        under_titles = (
            width > widest or count == width > 1 or (widest == 1 and not any(grid[place - 1]))
        )
        if count > best.known and (count >= NAMED or (under_titles and _is_header(grid, place))):
            best = Header(place, count)
        widest = max(widest, width)
    if best.known:
        return best
    filled = [sum(map(bool, cells)) for cells in grid]
    place = next((i for least in (2, 1) for i, n in enumerate(filled) if n >= least), None)
    if place is None:
        return None
    recurs, _, unlike = _compared(grid, place)
    is_a_row = recurs or any(map(_TRAITS["number"], grid[place]))
    has_a_name = any(known(column_key(cell)) for cell in grid[place])
    return Header(place, sure=False) if unlike and (has_a_name or not is_a_row) else None


def _is_header(grid: list[list[str]], place: int) -> bool:
    """Or "question" would be one, where it is a label, and "Question?" among sentences."""
    recurs, like, unlike = _compared(grid, place)
    return not recurs and (unlike or not like) and not all(map(_TRAITS["closed"], grid[place]))


def _compared(grid: list[list[str]], place: int) -> tuple[bool, bool, bool]:
    """Whether any cell recurs beneath, has a trait of most cells there, or lacks such a trait."""
    recurs, traits = False, set()
    for i, cell in enumerate(grid[place]):
        rows = (row for row in grid[place + 1 :] if row != grid[place])  # as in joined files
        if cell and (beneath := [row[i] for row in rows if any(row[i : i + 1])]):
            recurs |= cell in beneath
            usual = (
                has
                for has in _TRAITS.values()
                if sum(map(bool, map(has, beneath))) > 0.6 * len(beneath)
            )
            traits |= {bool(has(cell)) for has in usual}
    return recurs, True in traits, False in traits
