"""Which columns hold sentences: those that a user names, or that have a usual name."""

import logging
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from paralab.data.files.file import File, read_lines
from paralab.data.files.table import NAMED, TABLE_SUFFIXES, Row, Table, column_key, read_table
from paralab.errors import ParalabError

log = logging.getLogger(__name__)


# For each file, the flag of the role that each of its columns fills.
Taken = dict[Path, dict[str, str]]

_TEXT = "sentence|sent|text|question|query|utterance|caption|phrase"
_SOURCE = "source|src|input|original|seminput"
_PARAPHRASE = "paraphrase|paraphrased|para|rewrite"

# One of several columns alike: sentence1, text_b, q2, and MRPC's "#1 String".
NUMBERED = re.compile(rf"({_TEXT}|s|q)\d+|({_TEXT})[ab]|\dstring")
SOURCE = re.compile(rf"({_SOURCE})({_TEXT})?|({_TEXT})s?|qs|set")
REFERENCE = re.compile(rf"(reference|ref|target|tgt|{_PARAPHRASE})({_TEXT})?s?\d*")
OUTPUT = re.compile(rf"(output|prediction|hypothesis|generated|{_PARAPHRASE})({_TEXT})?s?\d*")
TEXTS = (NUMBERED, SOURCE, REFERENCE, OUTPUT)
LABEL = re.compile(r"(gold)?labels?|(is)?duplicate|isparaphrase|quality")
GRADE = re.compile(r"\w*(score|similarity|relatedness)|rating|grade|match|verdict|judge?ment")
CLUSTER = re.compile(r"(cluster|group)(id)?|paraphrasesetid")
SPLIT = re.compile(r"split")


def matching(table: Table, *patterns: re.Pattern[str]) -> list[str]:
    return [key for key in table.columns if any(pattern.fullmatch(key) for pattern in patterns)]


def has_words(table: Table, key: str) -> bool:
    """So that a "target" of 0 and 1, or a "source" of "wiki", is not taken for a sentence."""
    values = [text for row in table.head for text in row.texts(key)]
    return not values or any(" " in value or not value.isascii() for value in values)


def named(table: Table, name: str) -> str:
    """The column with this name, or with this number, counted from 1."""
    key = column_key(name)
    if (
        table.top
        and not key.isdecimal()
        and list(map(column_key, table.top[-1].cells)).count(key) > 1
    ):
        raise ParalabError(
            f"{table.file} has several columns named like {name!r}. Rename the others, or give "
            "its number."
        )
    if key in table.columns:
        return key
    if key.isdecimal() and 1 <= int(key) <= len(table.columns):
        return table.columns[int(key) - 1]
    raise ParalabError(f"{table.file} has no column {name!r}: {describe(table)}.")


def describe(table: Table) -> str:
    if table.has_header:
        return f"its columns are {', '.join(table.columns)}"
    # The first of the fullest, and so not a title.
    first = max(table.head, key=lambda row: sum(map(bool, map(row.text, row.cells))), default=None)
    if first is None or first.is_empty:
        return "it is empty"
    cells = " | ".join(map(first.text, table.columns))
    return f"line {first.record.line} is not a known header, and reads {cells[:100]!r}"


def require_no_doubt(table: Table, flag: str) -> None:
    if record := table.doubt:
        cells = " | ".join(str(cell) for cell in record.cells if cell)
        raise ParalabError(
            f"{table.file}, line {record.line} may be a header: it reads {cells[:100]!r}. If it "
            f"is, give {flag} a name from it, or add --header. If it is a row, add --no-header."
        )


class Column(NamedTuple):
    """Where texts are. Without a `name`, a table's column is the one that has a `usual` name."""

    path: Path
    usual: re.Pattern[str] = SOURCE
    name: str | None = None
    flag: str = "--column"
    sheet: str | None = None
    header: bool | None = None

    @property
    def file(self) -> File:
        return File(self.path.expanduser())

    @property
    def is_lines(self) -> bool:
        return self.file.suffix not in TABLE_SUFFIXES and self.name is None and not self.header

    def read(self, taken: Taken | None = None) -> Iterator[list[str]]:
        """The texts of each item. A blank line or record is an item; a grid's empty row is not."""
        if self.is_lines:
            yield from ([line] for line in read_lines(self.file))
            return
        table, keys = self.table(taken)
        for row in table.rows:
            if any(isinstance(row.cells.get(key), dict) and not row.texts(key) for key in keys):
                raise ParalabError(f"{table.where(row)} holds an object, not a text. Flatten it.")
            is_item = len(table.columns) == 1 or isinstance(row.record.cells, dict)
            if is_item or not (row.is_empty or table.repeats_header(row)):
                yield [text for key in keys for text in row.texts(key)] or [""]

    def table(self, taken: Taken | None = None) -> tuple[Table, list[str]]:
        """The table, which refuses a row that does not fit it, and the keys of this column.

        They join those that are `taken` for other roles, and must be none of them.
        """
        table = read_table(self.file, self._is_known, self.sheet, self.header)
        require_no_doubt(table, self.flag)
        roles = {} if taken is None else taken.setdefault(self.file.path.resolve(), {})
        keys = self._choose(table, roles) if self.name is None else [named(table, self.name)]
        if twice := [key for key in keys if key in roles]:
            raise ParalabError(
                f"The column {twice[0]!r} of {table.file} would serve both {roles[twice[0]]} and "
                f"{self.flag}. Give each a column of its own."
            )
        roles |= dict.fromkeys(keys, self.flag)
        return table._replace(rows=_fitting(table)), keys

    def _is_known(self, key: str) -> int:
        if key and not key.isdecimal() and key == column_key(self.name):
            return NAMED
        return any(pattern.fullmatch(key) for pattern in TEXTS)

    def _choose(self, table: Table, taken: Container[str]) -> list[str]:
        usual = matching(table, self.usual) or (table.columns if len(table.columns) == 1 else [])
        free = [key for key in usual if key not in taken] or usual
        free = [key for key in free if has_words(table, key)] or free
        # "paraphrase" may be a system's or a person's, so any plainer name comes first.
        found = [key for key in free if not (OUTPUT.fullmatch(key) and REFERENCE.fullmatch(key))]
        if len(found := found or free) == 1 or (found and self.usual is REFERENCE):
            return found
        raise ParalabError(
            f"Cannot tell which column of {table.file} to read: {describe(table)}. "
            f"Give {self.flag} its name, or its number if there is no header."
        )


def _fitting(table: Table) -> Iterator[Row]:
    for row in table.rows:
        if row.misfit:
            raise ParalabError(
                f"{table.where(row)} does not fit the {len(table.columns)} columns. Put "
                "quotes around a cell that holds the delimiter, and nothing beside the table."
            )
        yield row


def read_aligned(columns: Sequence[Column]) -> list[list[list[str]]]:
    """Each item's texts, from each file. Blank lines after the last text of all do not count."""
    if any(
        not column._replace(header=None).is_lines for column in columns
    ):  # --header is the tables'
        columns = [s if not (bare := s._replace(header=None)).is_lines else bare for s in columns]
    references = {s.file.path.resolve() for s in columns if s.is_lines and s.usual is REFERENCE}
    for column in columns:
        if (
            column.is_lines
            and column.usual is not REFERENCE
            and column.file.path.resolve() in references
        ):
            raise ParalabError(f"{column.path} cannot be its own references. Give another file.")
    taken: Taken = {}
    named_first = sorted(columns, key=lambda column: column.name is None)
    read = {
        column: [[s.strip() for s in texts] for texts in column.read(taken)]
        for column in named_first
    }
    for path, roles in taken.items():
        log.info("%s: %s", path.name, ", ".join(f"{flag} {key}" for key, flag in roles.items()))
    files = [read[column] for column in columns]
    count = max(
        (i + 1 for items in files for i, texts in enumerate(items) if any(texts)), default=0
    )
    if any(len(items) < count for items in files):
        found = ", ".join(f"{column.path} has {len(read[column]):,}" for column in columns)
        raise ParalabError(f"The files must have a line or row for each item, but {found}.")
    return [list(item) for item in zip(*(items[:count] for items in files), strict=True)]
