"""What augmentation asks of a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from paralab.data.files.header import column_key
from paralab.data.files.table import Row, Table
from paralab.data.files.texts import Column
from paralab.errors import ParalabError

MARKS = ("augment_origin", "augment_score")


class Version(NamedTuple):
    """A row to write: an original, or with a `text`, a new one."""

    origin: int  # the original's number, from 1
    text: str | None = None
    score: float | None = None

    @property
    def marks(self) -> list[str]:
        return [str(self.origin), "" if self.score is None else f"{self.score:.4f}"]


# For each of a document's texts, the rows that take its place.
Versions = Iterable[Sequence[Version]]


@dataclass
class Document(ABC):
    column: Column
    inputs: list[Path]
    outputs: list[Path]

    @abstractmethod
    def texts(self) -> Iterator[str]:
        """One for each row; empty where it has none."""

    @abstractmethod
    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        """To `paths`, which stand in for the outputs."""

    def check(self, rows: int) -> None:  # noqa: B027
        """Refuse if an output of up to this many rows would lose anything."""

    def _require_unmarked(self, names: Iterable[str]) -> None:
        if not set(map(column_key, MARKS)).isdisjoint(map(column_key, names)):
            raise ParalabError(
                f"{self.column.path} has been augmented: it has a column {' or '.join(MARKS)}. "
                "Give the original file, or rename those columns."
            )


class Grid(Document):
    """Rows and columns, under a header or not. Rows with nothing in them are left out."""

    def texts(self) -> Iterator[str]:
        table, [key] = self.column.table()
        self._require_unmarked(table.columns)
        for row in filter(is_filled, table.rows):
            cell = row.cells.get(key)
            yield cell if isinstance(cell, str) and not table.repeats_header(row) else ""

    def _table(self) -> tuple[Table, int]:
        """With the column's place in a row."""
        table, [key] = self.column.table()
        return table, table.columns.index(key)


def is_filled(row: Row) -> bool:
    return not row.is_empty
