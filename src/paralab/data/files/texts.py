"""Texts to reword or to score: the lines of a file, or a column of a table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from paralab.data.files import columns
from paralab.data.files.archive import File
from paralab.data.files.header import NAMED, column_key
from paralab.data.files.table import TABLE_SUFFIXES, Row, Table, read_table
from paralab.data.files.textfile import read_lines
from paralab.errors import ParalabError

_USUAL = (columns.SOURCE, columns.REFERENCE, columns.OUTPUT, columns.NUMBERED)


class Column(NamedTuple):
    """Where texts are. Without a `name`, a table's column is the one that has a `usual` name."""

    path: Path
    usual: re.Pattern[str] = columns.SOURCE
    name: str | None = None
    flag: str = "--column"
    sheet: str | None = None

    def read(self) -> Iterator[list[str]]:
        """The texts of each item. A blank line is an item; a table's empty row is not."""
        file = File(self.path.expanduser())
        if file.suffix not in TABLE_SUFFIXES and self.name is None:
            yield from ([line] for line in read_lines(file))
            return
        table, keys = self.table()
        for row in table.rows:
            if any(isinstance(row.cells.get(key), dict) and not row.texts(key) for key in keys):
                raise ParalabError(f"{table.where(row)} holds an object, not a text. Flatten it.")
            if len(table.columns) == 1 or not (row.is_empty or table.repeats_header(row)):
                yield [text for key in keys for text in row.texts(key)] or [""]

    def table(self) -> tuple[Table, list[str]]:
        """The table, which refuses a row that does not fit it, and the keys of this column."""
        table = read_table(File(self.path.expanduser()), self._is_known, self.sheet)
        return table._replace(rows=_fitting(table)), self._choose(table)

    def _is_known(self, key: str) -> int:
        if not key.isdecimal() and key == column_key(self.name):
            return NAMED
        return any(pattern.fullmatch(key) for pattern in _USUAL)

    def _choose(self, table: Table) -> list[str]:
        if self.name is not None and column_key(self.name) in table.repeated:
            raise ParalabError(
                f"{table.file} has several columns named like {self.name!r}. Rename the others, "
                f"or give {self.flag} its number."
            )
        if self.name is not None:
            return [columns.named(table, self.name)]
        found = columns.matching(table, self.usual)
        if len(found) == 1 or (found and self.usual is columns.REFERENCE):
            return found
        first = next((row.text("1") for row in table.head if not row.is_empty), " ")
        if len(table.columns) == 1 and (table.has_header or " " in first):
            return table.columns
        raise ParalabError(
            f"Cannot tell which column of {table.file} to read: {columns.describe(table)}. "
            f"Give {self.flag} its name, or its number if there is no header."
        )


def _fitting(table: Table) -> Iterator[Row]:
    for row in table.rows:
        if row.too_wide:
            raise ParalabError(
                f"{table.where(row)} does not fit the {len(table.columns)} columns. Put "
                "quotes around a cell that holds the delimiter, and nothing beside the table."
            )
        yield row


def read_aligned(sources: Sequence[Column]) -> list[list[list[str]]]:
    """Each item's texts, from each file. Blank lines after the last text of all do not count."""
    files = [[[text.strip() for text in texts] for texts in own.read()] for own in sources]
    count = max((i + 1 for items in files for i, own in enumerate(items) if any(own)), default=0)
    if any(len(items) < count for items in files):
        found = ", ".join(f"{s.path} has {len(f):,}" for s, f in zip(sources, files, strict=True))
        raise ParalabError(f"The files must have a line or row for each item, but {found}.")
    return [list(item) for item in zip(*(items[:count] for items in files), strict=True)]
