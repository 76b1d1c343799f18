"""CSV, TSV, JSON, xlsx, Parquet and Arrow as one kind of thing: rows of named cells.

A file seldom says what its delimiter is or where its header stands, so its first lines decide.
"""

import ast
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise, tee
from operator import itemgetter
from statistics import mode
from typing import Any, NamedTuple

from paralab.data.files import formats
from paralab.data.files.file import File, read_lines
from paralab.data.files.formats import Record
from paralab.data.files.structure import plain_lines

log = logging.getLogger(__name__)


JSON_SUFFIXES, WORKBOOK_SUFFIXES = (".json", ".jsonl", ".ndjson"), (".xlsx", ".xlsm")
ARROW_SUFFIXES = (".parquet", ".arrow")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES, *ARROW_SUFFIXES)
NO_DELIMITER = "\0"  # no line holds one
HEAD_ROWS = 1000  # that tell the kinds of cells
MOST_LINES_ABOVE = 30  # a header
# What a spreadsheet shows in place of a value.
ERROR = re.compile(r"#(N/A|NAME\?|(VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)")

# A list as pandas saves it. One that was a NumPy array has no commas.
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LIST = re.compile(rf"\[(\s*+({_ITEM}|None|nan)\s*+,?)*+\s*\]")


# True for the key of a column that the caller knows, and NAMED for one that the user has named.
Known = Callable[[str], Any]
NAMED = 1000


def column_key(name: object) -> str:
    """The same for "Sentence 1" and "sentence_1"."""
    return re.sub(r"[\W_]", "", str("" if name is None else name).casefold())


class Row(NamedTuple):
    record: Record
    cells: dict[str, Any]  # by column key; a short row lacks the last
    misfit: bool = False

    def texts(self, column: str) -> list[str]:
        """What a cell holds, which may be a list. Only JSON's null is nothing; "null" is text."""
        return _texts(self.cells.get(column))

    def text(self, column: str) -> str:
        return next(iter(self.texts(column)), "")

    @property
    def is_empty(self) -> bool:
        return not self.misfit and not any(map(_is_filled, self.cells.values()))


class Table(NamedTuple):
    file: File
    columns: list[str]  # keys of the header's names, or "1", "2", ... where there is none
    head: list[Row]
    rows: Iterator[Row]  # all of them, the head too
    has_header: bool = True
    top: tuple[Record, ...] = ()  # any title, and then the header
    doubt: Record | None = None  # that is read as a row, but may be a header
    delimiter: str = NO_DELIMITER

    def repeats_header(self, row: Row) -> bool:
        """As in files that were joined."""
        return self.has_header and all(column_key(v) == k for k, v in row.cells.items() if v)

    def where(self, row: Row) -> str:
        unit = "record" if self.file.suffix in (".json", *ARROW_SUFFIXES) else "line"
        return f"{self.file}, {unit} {row.record.line}"


def read_table(
    file: File, known: Known, sheet: str | None = None, header: bool | None = None
) -> Table:
    """The header is found by its `known` names, unless `header` says whether there is one."""
    if file.suffix in WORKBOOK_SUFFIXES:
        return _from_grid(file, formats.workbook_records(file, sheet), known, header)
    if file.suffix not in (*JSON_SUFFIXES, *ARROW_SUFFIXES):
        return _from_lines(file, known, header)
    read = formats.json_records if file.suffix in JSON_SUFFIXES else formats.arrow_records
    head, records = _peek(read(file))
    if not any(isinstance(record.cells, dict) for record in head):
        grid = (r if isinstance(r.cells, list) else r._replace(cells=[r.cells]) for r in records)
        return _from_grid(file, grid, known, header)
    first, rows = _peek(
        Row(record, {column_key(name): cell for name, cell in record.cells.items()})
        if isinstance(record.cells, dict)
        else Row(record, {}, misfit=record.cells is not None)
        for record in records
    )
    return Table(file, list({key: 0 for row in first for key in row.cells}), first, rows)


def _from_lines(file: File, known: Known, header: bool | None) -> Table:
    is_text = file.suffix not in TABLE_SUFFIXES
    [lines] = tee((plain_lines if is_text else read_lines)(file, keep_ends=True), 1)

    def shape(delimiter: str) -> tuple[int, int, int]:
        """The header's known names, how surely this parts the rows, and the number of columns."""
        head = list(islice(formats.delimited_records(tee(lines)[1], delimiter), 100))
        found = find_header(head, known, header)
        # In a text file a comma is prose, unless the very first line is plainly a header.
        is_prose = is_text and delimiter != "\t"
        if found.known > is_text and not (is_prose and found.rows_from > 1):
            return found.known, 0, len(found.keys)
        width = 1 if is_prose else _usual_width(head, delimiter)
        return 0, _sureness(head, delimiter) if width > 1 else 0, width

    shapes = {delimiter: shape(delimiter) for delimiter in "\t,;|"}
    delimiter, (names, _, width) = max(shapes.items(), key=lambda item: item[1])
    if width == 1 and is_text:  # so its quotes are text
        texts = (Record(n, [line.rstrip("\r\n")], line) for n, line in enumerate(lines, start=1))
        return _from_grid(file, texts, known, header or names > 0)
    delimiter = delimiter if width > 1 else NO_DELIMITER
    records = _warned(formats.delimited_records(lines, delimiter, width), file)
    return _from_grid(file, records, known, header, width)._replace(delimiter=delimiter)


def _usual_width(head: list[Record], delimiter: str) -> int:
    """1, unless most lines hold the delimiter, and not just as prose holds a comma."""
    rows = [record for record in head if any(map(_is_filled, record.cells))]
    if 2 * sum(sum(map(_is_filled, record.cells)) > 1 for record in rows) <= len(rows):
        return 1
    widths, prose = Counter(len(record.cells) for record in rows), list(map(_prose_breaks, rows))
    if delimiter == "\t":
        return max(widths)
    if delimiter != "|" and 2 * sum(map(all, prose)) > len(rows):
        return 1
    [(usual, count)] = widths.most_common(1)
    return usual if count > 0.8 * len(rows) else 1 if any(map(any, prose)) else max(widths)


def _sureness(head: list[Record], delimiter: str) -> int:
    """Tabs first, then valid CSV, unless its commas are decimal, then any that parts all alike."""
    rows = [record for record in head if record.written.strip()]
    is_even = len({len(record.cells) for record in rows}) == 1
    is_standard = any(re.search(r"\D,|,\D", record.written) for record in rows)
    return {"\t": 3, ",": 2 * (is_even and is_standard)}.get(delimiter, is_even)


def _prose_breaks(record: Record) -> list[bool]:
    """For each delimiter, whether it stands between a word and a space."""
    return [a[-1:].isalpha() and b[:1] == " " for a, b in pairwise(record.as_written)]


def _warned(records: Iterator[Record], file: File) -> Iterator[Record]:
    for record in records:
        if record.stray_quote:
            log.warning(
                "%s, line %d has a stray quote. Any such is read as text.", file, record.line
            )
        yield from chain([record], records if record.stray_quote else [])  # so it warns once


def _from_grid(
    file: File, records: Iterator[Record], known: Known, header: bool | None, width: int = 0
) -> Table:
    head, records = _peek(records)
    keys, top, _, doubt = find_header(head, known, header)
    places = (
        i for record in head for i, cell in enumerate(record.cells, start=1) if _is_filled(cell)
    )
    columns: list[str] = []
    for place, key in enumerate(keys or [""] * (width or max(places, default=1)), start=1):
        columns.append(f"{key}{place}" if not key or key in columns else key)
    widths = [len(record.cells) for record in head[top:] if record.written.strip()]
    usual, is_sheet = mode(widths or [0]), file.suffix in WORKBOOK_SUFFIXES

    def row(record: Record) -> Row:
        """Beside a sheet's table there may be notes. In CSV a spare cell comes of a bare comma."""
        is_wide = not is_sheet and any(map(_is_filled, record.cells[len(columns) :]))
        is_cut = 0 < usual < len(record.cells) and set(_prose_breaks(record)) == {True, False}
        return Row(record, dict(zip(columns, record.cells, strict=False)), is_wide or is_cut)

    first, rows = _peek(map(row, islice(records, top, None)))
    return Table(file, columns, first, rows, bool(keys), tuple(head[:top]), doubt)


def _is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell not in (None, [], {})


def _texts(cell: Any) -> list[str]:
    if isinstance(cell, list):
        return [text for item in cell for text in _text(item)]
    if isinstance(cell, str) and cell.startswith("[") and _LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            return _texts(list(map(ast.literal_eval, re.findall(_ITEM, cell))))
    return _text(cell)


def _text(cell: Any) -> list[str]:
    if isinstance(cell, dict | list):
        return _texts(cell.get("text") if isinstance(cell, dict) else cell)
    if cell is None or cell != cell:  # NaN is pandas' empty cell
        return []
    # JSON can spell half a character, which nothing can write.
    text = " ".join(str(cell).encode("utf-8", "replace").decode().split())
    return [text] if text and not ERROR.fullmatch(text) else []


def _peek(items: Iterator[Any]) -> tuple[list[Any], Iterator[Any]]:
    head = list(islice(items, HEAD_ROWS))
    return head, chain(head, items)


Grid = list[list[str]]

_is_number = re.compile(r"\W?\d[\d\W]*").fullmatch
_is_closed = re.compile(r"\D[.?!。？]$").search
_is_long = re.compile(r"(\S+\s+){3}").match
_has_words = re.compile(r"\s").search
_is_lower, _is_word = re.compile(r"[a-z]").match, re.compile(r"\S+").fullmatch
_is_year = re.compile(r"(19|20)\d\d").fullmatch
_TRAITS = (_is_number, _is_closed, _is_long)  # of data, and seldom of a name
_HABITS = (_is_lower, _is_word)  # which tell only if nearly all of a column has them


class Header(NamedTuple):
    keys: list[str]  # none, if the file has no header
    rows_from: int = 0  # the place of the first row among the records
    known: int = 0  # how many of the keys are known ones
    doubt: Record | None = None  # which is read as a row, but is unlike the others


def find_header(head: Sequence[Record], known: Known, given: bool | None = None) -> Header:
    """It goes by `known` names, unless it is `given` whether there is one."""
    grid = [["" if cell is None else str(cell).strip() for cell in record.cells] for record in head]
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
        found = [weight for key in keys if key and (weight := known(key))]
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
    cells, beneath = grid[place], [row for row in grid[place + 1 :] if any(row)]
    if recurs or all(map(_is_closed, cells)) or (place and not beneath):
        return False
    is_cut = len(cells) > 1 and 2 * sum(len(row) == 1 for row in beneath) > len(beneath)
    if names == 1 and (is_cut or (place and any(map(_is_closed, cells)))):  # "Question, why?"
        return False
    return (unlike or not like) if is_apart else (unlike and names > 1)


def _compared(grid: Grid, place: int) -> tuple[bool, bool, bool]:
    """Whether any cell recurs in its column, has a trait of most cells beneath, or lacks one."""
    cells, recurs, like, unlike = grid[place], False, False, False
    for i, cell in filter(itemgetter(1), enumerate(cells)):
        rows = (row for row in grid[place + 1 :] if row != cells)  # joined files repeat a header
        beneath = [row[i] for row in rows if any(row[i : i + 1])]
        counts = {has: len(list(filter(has, beneath))) for has in (*_TRAITS, _has_words, *_HABITS)}
        most, nearly_all = 0.6 * len(beneath), max(0.9 * len(beneath), 1)
        usual = [has for has, n in counts.items() if n > (nearly_all if has in _HABITS else most)]
        recurs |= cell in beneath
        like |= any(has(cell) for has in usual if has in _TRAITS)
        unlike |= not all(has(cell) for has in usual)
    return recurs, like, unlike
