"""CSV, TSV, JSON, xlsx, Parquet and Arrow as one kind of thing: rows of named cells."""

import ast
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise, tee
from statistics import mode
from typing import Any, NamedTuple

from paralab.data.files import formats
from paralab.data.files.file import File, read_lines
from paralab.data.files.formats import Record
from paralab.data.files.header import Known, column_key, find_header

log = logging.getLogger(__name__)

JSON_SUFFIXES, WORKBOOK_SUFFIXES = (".json", ".jsonl", ".ndjson"), (".xlsx", ".xlsm")
ARROW_SUFFIXES = (".parquet", ".arrow")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES, *ARROW_SUFFIXES)
NO_DELIMITER = "\0"  # no line holds one
HEAD_ROWS = 1000  # that tell the kinds of cells
# What a spreadsheet shows in place of a value.
ERROR = re.compile(r"#(N/A|NAME\?|(VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|ERROR)!)")

# A list as pandas saves it. One that was a NumPy array has no commas.
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LIST = re.compile(rf"\[(\s*+({_ITEM}|None|nan)\s*+,?)*+\s*\]")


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
    if not any(isinstance(own.cells, dict) for own in head):
        grid = (r if isinstance(r.cells, list) else r._replace(cells=[r.cells]) for r in records)
        return _from_grid(file, grid, known, header)
    first, rows = _peek(
        Row(own, {column_key(name): cell for name, cell in own.cells.items()})
        if isinstance(own.cells, dict)
        else Row(own, {}, misfit=own.cells is not None)
        for own in records
    )
    return Table(file, list({key: 0 for row in first for key in row.cells}), first, rows)


def _from_lines(file: File, known: Known, header: bool | None) -> Table:
    [lines], is_text = tee(read_lines(file, keep_ends=True), 1), file.suffix not in TABLE_SUFFIXES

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
    rows = [own for own in head if any(map(_is_filled, own.cells))]
    if 2 * sum(sum(map(_is_filled, own.cells)) > 1 for own in rows) <= len(rows):
        return 1
    widths, prose = Counter(len(own.cells) for own in rows), list(map(_prose_breaks, rows))
    if delimiter == "\t":
        return max(widths)
    if delimiter != "|" and 2 * sum(map(all, prose)) > len(rows):
        return 1
    [(usual, count)] = widths.most_common(1)
    return usual if count > 0.8 * len(rows) else 1 if any(map(any, prose)) else max(widths)


def _sureness(head: list[Record], delimiter: str) -> int:
    """Tabs first, then valid CSV, unless its commas are decimal, then any that parts all alike."""
    rows = [own for own in head if own.written.strip()]
    is_even = len({len(own.cells) for own in rows}) == 1
    is_standard = any(re.search(r"\D,|,\D", own.written) for own in rows)
    return {"\t": 3, ",": 2 * (is_even and is_standard)}.get(delimiter, is_even)


def _prose_breaks(record: Record) -> list[bool]:
    """For each delimiter, whether it stands between a word and a space."""
    return [a[-1:].isalpha() and b[:1] == " " for a, b in pairwise(record.as_written)]


def _warned(records: Iterator[Record], file: File) -> Iterator[Record]:
    for own in records:
        if own.stray_quote:
            log.warning("%s, line %d has a stray quote. Any such is read as text.", file, own.line)
        yield from chain([own], records if own.stray_quote else [])  # so it warns once


def _from_grid(
    file: File, records: Iterator[Record], known: Known, header: bool | None, width: int = 0
) -> Table:
    head, records = _peek(records)
    keys, top, _, doubt = find_header(head, known, header)
    places = (i for own in head for i, cell in enumerate(own.cells, start=1) if _is_filled(cell))
    columns: list[str] = []
    for place, key in enumerate(keys or [""] * (width or max(places, default=1)), start=1):
        columns.append(f"{key}{place}" if not key or key in columns else key)
    widths = [len(own.cells) for own in head[top:] if own.written.strip()]
    usual, is_sheet = mode(widths or [0]), file.suffix in WORKBOOK_SUFFIXES

    def row(own: Record) -> Row:
        """Beside a sheet's table there may be notes. In CSV a spare cell comes of a bare comma."""
        is_wide = not is_sheet and any(map(_is_filled, own.cells[len(columns) :]))
        is_cut = 0 < usual < len(own.cells) and set(_prose_breaks(own)) == {True, False}
        return Row(own, dict(zip(columns, own.cells, strict=False)), is_wide or is_cut)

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
