"""CSV, TSV, JSON, JSON Lines and xlsx as one kind of thing: rows of named cells."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from paralab.data.files import delimited
from paralab.data.files.archive import File
from paralab.data.files.header import (
    Grid,
    Header,
    Known,
    column_key,
    find_header,
    no_header,
    usual_width,
)
from paralab.data.files.records import json_records, workbook_rows
from paralab.data.files.textfile import read_lines

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)
# A header is looked for in the first lines, and the kinds of cells in the first rows.
HEAD_LINES, HEAD_ROWS = 30, 1000

# A list as pandas saves it. One that was a NumPy array has no commas.
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_LIST = re.compile(rf"\[(\s*+({_ITEM})\s*+,?)++\s*\]")


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]  # by column key; a short row lacks the last
    too_wide: bool = False

    def texts(self, column: str) -> list[str]:
        """What a cell holds, which may be a list. Only JSON's null is nothing; "null" is text."""
        return _texts(self.cells.get(column))

    def text(self, column: str) -> str:
        return next(iter(self.texts(column)), "")

    @property
    def is_empty(self) -> bool:
        return not self.too_wide and not any(map(_texts, self.cells.values()))


class Table(NamedTuple):
    file: File
    columns: list[str]  # keys of the header's names, or "1", "2", ... where none was found
    head: list[Row]
    rows: Iterator[Row]  # all of them, the head too
    has_header: bool
    lines_above: int = 0  # that are not blank, as a title
    header_line: int = 0  # the last line before the rows
    repeated: frozenset[str] = frozenset()  # keys that several of the header's names have
    delimiter: str = delimited.NO_DELIMITER

    def repeats_header(self, row: Row) -> bool:
        """As in files that were joined."""
        return self.has_header and all(column_key(v) == k for k, v in row.cells.items() if v)

    def where(self, row: Row) -> str:
        return f"{self.file}, {'record' if self.file.suffix == '.json' else 'line'} {row.line}"


def read_table(file: File, known: Known, sheet: str | None = None) -> Table:
    """The header is the one of the first lines that has the most `known` names, or a NAMED one."""
    if file.suffix in WORKBOOK_SUFFIXES:
        return _from_grid(file, workbook_rows(file, sheet), known)
    if file.suffix not in JSON_SUFFIXES:
        return _from_lines(file, known)
    head, records = _peek(json_records(file), HEAD_ROWS)
    if not any(isinstance(record, dict) for _, record in head):
        return _from_grid(file, ((n, r if isinstance(r, list) else [r]) for n, r in records), known)
    first, rows = _peek(
        (Row(n, _fields(r), not isinstance(r, dict)) for n, r in records), HEAD_ROWS
    )
    return Table(file, list({key: 0 for row in first for key in row.cells}), first, rows, True)


def _from_lines(file: File, known: Known) -> Table:
    head, lines = _peek(enumerate(read_lines(file), start=1), HEAD_LINES)
    plain = file.suffix not in (".csv", ".tsv")
    splits = {d: [(n, delimited.split(line, d)[0]) for n, line in head] for d in "\t,;|"}
    headers = {d: find_header(own, known, least=1 + plain) for d, own in splits.items()}
    delimiter = max(headers, key=lambda d: (headers[d].known, len(headers[d].names)))
    header = headers[delimiter]
    if not header.known:
        widths = {d: usual_width(splits[d], d) for d in ("\t" if plain else "\t,;|")}
        delimiter = max(widths, key=lambda d: (widths[d] > 1, d == "\t", widths[d]))
        header = no_header(splits[delimiter], widths[delimiter])
    if len(header.names) == 1:
        delimiter = delimited.NO_DELIMITER
    body = islice(lines, header.line, None)
    if plain and len(header.names) == 1:
        return _table(file, header, ((number, [line]) for number, line in body))
    rows = delimited.rows(body, delimiter, len(header.names), file)
    return _table(file, header, rows)._replace(delimiter=delimiter)


def _from_grid(file: File, grid: Grid, known: Known) -> Table:
    head, rows = _peek(iter(grid), HEAD_ROWS)
    header = find_header(head[:HEAD_LINES], known, least=1)
    if not header.known:
        filled = (i + 1 for _, cells in head for i, cell in enumerate(cells) if _texts(cell))
        header = no_header(head, max(filled, default=1))
    return _table(file, header, (row for row in rows if row[0] > header.line))


def _table(file: File, header: Header, grid: Grid) -> Table:
    columns: list[str] = []
    for place, name in enumerate(header.names, start=1):
        columns.append(f"{name}{place}" if not name or name in columns else name)
    width = len(columns)
    head, rows = _peek(
        (
            Row(line, dict(zip(columns, cells, strict=False)), any(map(_texts, cells[width:])))
            for line, cells in grid
        ),
        HEAD_ROWS,
    )
    repeated = frozenset(name for name, count in Counter(header.names).items() if count > 1)
    has_header = header.known > 0
    return Table(file, columns, head, rows, has_header, header.lines_above, header.line, repeated)


def _fields(record: Any) -> dict[str, Any]:
    return {column_key(k): v for k, v in record.items()} if isinstance(record, dict) else {}


def _texts(cell: Any) -> list[str]:
    if isinstance(cell, str):
        if cell.startswith("[") and _LIST.fullmatch(cell):
            with suppress(ValueError, SyntaxError):
                return _texts(list(map(ast.literal_eval, re.findall(_ITEM, cell))))
        if not cell.isascii():  # JSON can spell half a character, which nothing can write
            cell = cell.encode("utf-8", "replace").decode()
        return [text] if (text := " ".join(cell.split())) else []
    if isinstance(cell, list):
        return [text for item in cell for text in _texts(item)]
    if isinstance(cell, dict):
        return _texts(cell.get("text"))
    return [] if cell is None or cell != cell else [str(cell)]  # NaN is pandas' empty cell


def _peek(items: Iterator[Any], count: int) -> tuple[list[Any], Iterator[Any]]:
    head = list(islice(items, count))
    return head, chain(head, items)
