"""CSV, TSV, JSON, xlsx, Parquet and Arrow as one kind of thing: rows of named cells."""

import ast
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise, tee
from typing import Any, NamedTuple

from paralab.data.files import formats
from paralab.data.files.file import File, read_lines
from paralab.data.files.formats import Record
from paralab.data.files.header import Header, Known, column_key, find_header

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
_LIST = re.compile(rf"\[(\s*+({_ITEM})\s*+,?)++\s*\]")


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
    [lines], is_plain = tee(read_lines(file, keep_ends=True), 1), file.suffix not in TABLE_SUFFIXES

    def shape(delimiter: str) -> tuple[int, int]:
        """How many names the header then has that are known, and how many columns there are."""
        head = list(islice(formats.delimited_records(tee(lines)[1], delimiter), 100))
        found = find_header(head, known) or Header(0)
        if found.known > is_plain and not (is_plain and delimiter != "\t" and found.place):
            return found.known, len(head[found.place].cells)
        return 0, 1 if is_plain and delimiter != "\t" else _usual_width(head, delimiter)

    shapes = {delimiter: shape(delimiter) for delimiter in "\t,;|"}
    if not any(names for names, _ in shapes.values()) and shapes["\t"][1] > 1:
        shapes = {"\t": shapes["\t"]}
    delimiter = max(shapes, key=shapes.__getitem__)
    if (width := shapes[delimiter][1]) == 1 and is_plain:  # so quotes are text, as is line 1
        records = (Record(n, [s.rstrip("\r\n")], s) for n, s in enumerate(lines, start=1))
        return _from_grid(
            file, records, lambda key: known(key) > 1 and known(key), header, 1
        )._replace(doubt=None)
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


def _prose_breaks(record: Record) -> list[bool]:
    """For each delimiter, whether it stands between a word and a space."""
    return [a[-1:].isalpha() and b[:1] == " " for a, b in pairwise(record.as_written)]


def _warned(records: Iterator[Record], file: File) -> Iterator[Record]:
    for own in records:
        if own.stray_quote:
            log.warning(
                "%s, line %d has a stray quote. Such quotes are read as text.", file, own.line
            )
            yield from chain([own], records)
        else:
            yield own


def _from_grid(
    file: File, records: Iterator[Record], known: Known, header: bool | None, width: int = 0
) -> Table:
    head, records = _peek(records)
    filled = [[i + 1 for i, cell in enumerate(own.cells) if _is_filled(cell)] for own in head]
    width = width or max(chain(*filled), default=1)
    found = None if header is False else find_header(head, known)
    if header and not found:
        found = next((Header(i) for i, own in enumerate(filled) if len(own) >= min(2, width)), None)
    has_header = bool(found and (found.sure or header))
    names, top = [str(number) for number in range(1, width + 1)], 0
    counts = list(map(str, range(width)))  # which pandas writes above columns that have no names
    if found and has_header:
        names, top = list(map(column_key, head[found.place].cells)), found.place + 1
    elif width > 1 and list(map(column_key, head[0].cells)) in (counts, ["", *counts[:-1]]):
        found, top = None, 1
    columns: list[str] = []
    for place, name in enumerate(names, start=1):
        columns.append(f"{name}{place}" if not name or name in columns else name)
    usual = Counter(len(own.cells) for own in head[top:] if own.written.strip()).most_common(1)

    def row(own: Record) -> Row:
        # Beside a sheet's table there may be notes. In CSV such a cell comes of a lost quote.
        too_wide = file.suffix not in WORKBOOK_SUFFIXES and any(
            map(_is_filled, own.cells[len(columns) :])
        )
        cut = usual and len(own.cells) > usual[0][0] and set(_prose_breaks(own)) == {True, False}
        return Row(own, dict(zip(columns, own.cells, strict=False)), too_wide or bool(cut))

    first, rows = _peek(map(row, islice(records, top, None)))
    doubt = head[found.place] if found and not has_header else None
    return Table(file, columns, first, rows, has_header, tuple(head[:top]), doubt)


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
