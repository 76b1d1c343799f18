"""What augmentation asks of a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from paralab.data.files.columns import Column
from paralab.data.files.file import read_lines
from paralab.data.files.header import column_key
from paralab.data.files.table import Row, Table
from paralab.errors import ParalabError

MARKS = ("augment_origin", "augment_score")
_MARK_KEYS = frozenset(map(column_key, MARKS))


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

    def texts(self) -> Iterator[str]:
        """One for each row; empty where it has none."""
        table, [key] = self.column.table()
        for row in (row for row in table.rows if not row.is_empty):
            self._require_unmarked(row.cells)
            is_text = isinstance(cell := row.cells.get(key), str) and row.text(key)
            yield str(cell) if is_text and not table.repeats_header(row) else ""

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


def line_end(path: Path) -> str:
    first = next(read_lines(path, keep_ends=True), "")
    return first[len(first.rstrip("\r\n")) :] or "\n"
