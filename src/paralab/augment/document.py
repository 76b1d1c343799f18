"""A file to augment: its examples, and how it is written again with more."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from paralab.data.files.columns import NONE, Column, matching, named
from paralab.data.files.file import read_lines
from paralab.data.files.table import Row, Table, column_key
from paralab.errors import ParalabError

MARKS = ("augment_origin", "augment_score")
_MARK_KEYS = frozenset(map(column_key, MARKS))
_CLASS = re.compile(r"(gold)?label|intent|category|class")


class Example(NamedTuple):
    text: str  # empty where a row has none
    label: str | None = None


class Version(NamedTuple):
    """A row to write: an original, or with a `text`, a new one."""

    origin: int  # the original's number, from 1
    text: str | None = None
    score: float | None = None

    @property
    def marks(self) -> list[str]:
        return [str(self.origin), "" if self.score is None else f"{self.score:.4f}"]


# For each of a document's texts, the rows that take its place.
Versions = Iterator[Sequence[Version]]


@dataclass
class Document(ABC):
    """Rows and columns, unless a subclass says otherwise. An empty row is carried, not counted."""

    column: Column
    inputs: list[Path]
    outputs: list[Path]
    label: str | None = None  # the column of classes, if not the one with a usual name

    def examples(self) -> Iterator[Example]:
        """One for each row."""
        table, [key] = self.column.table()
        label = self._label_key(table, key)
        for row in (row for row in table.rows if not row.is_empty):
            self._require_unmarked(row.cells)
            is_text = isinstance(cell := row.cells.get(key), str) and row.text(key)
            text = str(cell) if is_text and not table.repeats_header(row) else ""
            yield Example(text, as_label(row.cells.get(label)))

    @abstractmethod
    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        """To `paths`, which stand in for the outputs."""

    def check(self, rows: int) -> None:  # noqa: B027
        """Refuse if an output of up to this many rows would lose anything."""

    @cached_property
    def encoding(self) -> str:
        return self.column.file.encoding()

    def can_hold(self, text: str) -> bool:
        return text.encode(self.encoding, "replace").decode(self.encoding) == text

    def _label_key(self, table: Table, text_key: str) -> str:
        """Empty if there is none."""
        if self.label is None:
            usual = [key for key in matching(table, _CLASS) if key != text_key]
            return usual[0] if len(usual) == 1 else ""
        if self.label.lower() == NONE:
            return ""
        if (key := named(table, self.label)) == text_key:
            raise ParalabError(f"The column {key!r} cannot be both the text and its label.")
        return key

    def _rows(self, table: Table, versions: Versions) -> Iterator[tuple[Row, Sequence[Version]]]:
        """Each row, with none for an empty one."""
        yield from ((row, () if row.is_empty else next(versions)) for row in table.rows)
        next(versions, None)  # which ends their progress bar

    def _require_unmarked(self, keys: Iterable[str]) -> None:
        if not _MARK_KEYS.isdisjoint(keys):
            raise ParalabError(
                f"{self.column.path} has been augmented: it has a column {' or '.join(MARKS)}. "
                "Give the original file, or rename those columns."
            )


def as_label(cell: object) -> str | None:
    """A blank is none. Several labels together count as one class, and 1.0 is 1."""
    value = cell.tolist() if hasattr(cell, "tolist") else cell  # NumPy's or torch's
    if not isinstance(value, str) and str(value) in ("None", "nan", "<NA>"):
        return None
    return (
        str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
        or None
    )


def line_end(path: Path) -> str:
    first = next(read_lines(path, keep_ends=True), "")
    return first[len(first.rstrip("\r\n")) :] or "\n"
