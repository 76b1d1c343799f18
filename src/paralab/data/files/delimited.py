"""Lines of CSV or TSV to cells.

`csv.reader` must be told beforehand whether quotes are syntax, and lets one stray quote swallow
the rows after it. Corpora and hand-edited files mix both kinds, so this decides row by row.
"""

import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache
from itertools import islice

from paralab.data.files.archive import File
from paralab.errors import ParalabError

log = logging.getLogger(__name__)

NO_DELIMITER = "\0"  # no line holds one
MOST_LINES_IN_A_ROW = 50

Line = tuple[int, str]


class Quoting(Enum):
    CLEAN, STRAY, OPEN = range(3)


def split(text: str, delimiter: str) -> tuple[list[str], Quoting]:
    """A cell that opens with a quote, but is not quoted as CSV does it, keeps its quotes."""
    if '"' not in text:
        return text.split(delimiter), Quoting.CLEAN
    cells, quoting = [], Quoting.CLEAN
    for cell in _matches(text, delimiter):
        cells.append(cell[0] if cell["quoted"] is None else cell["quoted"].replace('""', '"'))
        if cell["open"] is not None:
            quoting = Quoting.OPEN
        elif cell["quoted"] is None and cell[0].lstrip().startswith('"'):
            quoting = Quoting.STRAY
    return cells, quoting


def as_written(text: str, delimiter: str, width: int) -> list[str]:
    """The cells that `rows` finds in a row, each with any quotes that it has in the file."""
    cells = [cell[0] for cell in _matches(text, delimiter)]
    return text.split("\t") if _quotes_are_text(text, delimiter, len(cells), width) else cells


def rows(
    lines: Iterable[Line], delimiter: str, width: int, file: File
) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, with the number of its first line."""
    lines, ahead, warned = iter(lines), deque[Line](), False
    while line := (ahead.popleft() if ahead else next(lines, None)):
        number, text = line
        cells, quoting = split(text, delimiter)
        if quoting is Quoting.OPEN:
            ahead.extend(islice(lines, MOST_LINES_IN_A_ROW - len(ahead)))
            if more := _continuation(line, [own for _, own in ahead], delimiter, width, file):
                text = "\n".join([text, *(ahead.popleft()[1] for _ in range(more))])
                cells, quoting = split(text, delimiter)
        if _quotes_are_text(text, delimiter, len(cells), width):
            cells = text.split("\t")
        elif delimiter != "\t" and quoting is not Quoting.CLEAN and not warned:
            log.warning(
                "%s, line %d has a stray quote. Such quotes are read as text.", file, number
            )
            warned = True
        yield number, cells


def _continuation(line: Line, ahead: list[str], delimiter: str, width: int, file: File) -> int:
    """How many of the lines ahead lie within the quote that `line` opens."""
    number, text = line
    for more in range(1, len(ahead) + 1):
        cells, quoting = split("\n".join([text, *ahead[:more]]), delimiter)
        if quoting is not Quoting.OPEN:
            break
    else:
        return 0
    if quoting is Quoting.STRAY:
        return 0
    if all(own.count(delimiter) + 1 == width for own in [text, *ahead[:more]] if own):
        if delimiter == "\t":
            return 0
        if more > 1:
            raise ParalabError(
                f"{file}, line {number}: a quote opens and swallows the {more} rows after it. "
                'Close it, and write a quote within a quoted cell as "". If they are one cell, '
                "save the file as xlsx."
            )
    return more


def _quotes_are_text(text: str, delimiter: str, found: int, width: int) -> bool:
    """As they often are between tabs."""
    return delimiter == "\t" and found != width == text.count("\t") + 1


def _matches(text: str, delimiter: str) -> Iterator[re.Match[str]]:
    start = 0
    while start <= len(text) and (cell := _cell(delimiter).match(text, start)):
        yield cell
        start = cell.end() + 1


@cache
def _cell(delimiter: str) -> re.Pattern[str]:
    end, inside = re.escape(delimiter), '(?:[^"]++|"")*+'
    quoted = rf' *"(?P<quoted>{inside})" *(?={end}|\Z)'
    return re.compile(rf'{quoted}|(?P<open>(?= *"{inside}\Z))?[^{end}]*')
