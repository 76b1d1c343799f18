"""What the columns of a user's table hold: as the user says, or by their usual names.

A `Column` reads the texts of one role, such as a system's outputs. `Columns` finds every role in
a table of paraphrases: the sentences, and any label, cluster or split.
"""

import logging
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from paralab.data.files import conll, rasa
from paralab.data.files.file import File
from paralab.data.files.structure import conll_layout, plain_lines
from paralab.data.files.table import NAMED, TABLE_SUFFIXES, Row, Table, column_key, read_table
from paralab.errors import ParalabError
from paralab.io import user_path

log = logging.getLogger(__name__)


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
_USUAL = (*TEXTS, LABEL, CLUSTER, SPLIT)

NONE = "none"  # in place of a column's name, it switches the role off
MOST_GRADES = 1000  # a column with more distinct values is no label

_VERDICTS = {
    **dict.fromkeys(["1", "true", "yes", "y", "paraphrase", "duplicate", "equivalent"], True),
    **dict.fromkeys(["0", "false", "no", "n", "not paraphrase", "not duplicate"], False),
    "not equivalent": False,
}


def matching(table: Table, *patterns: re.Pattern[str]) -> list[str]:
    return [key for key in table.columns if any(pattern.fullmatch(key) for pattern in patterns)]


def has_words(table: Table, key: str) -> bool:
    """So that a "target" of 0 and 1, or a "source" of "wiki", is not taken for a sentence."""
    values = [text for row in table.head for text in row.texts(key)]
    return not values or any(" " in value or not value.isascii() for value in values)


def named(table: Table, name: str) -> str:
    """The column with this name, or with this number, counted from 1."""
    key, header = column_key(name), table.top[-1].cells if table.top else []
    if not key.isdecimal() and list(map(column_key, header)).count(key) > 1:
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


def verdict(label: str) -> bool | None:
    """Whether a label says "paraphrase", or None if it says neither that nor the opposite."""
    return _VERDICTS.get(plain_label(label))


def plain_label(label: str) -> str:
    """The same for "1" and "1.00", and for "not_duplicate" and "Not duplicate"."""
    return re.sub(r"[.,]0+(e\+0+)?$|e\+0+$", "", label.lower()).replace("_", " ")


# For each file, the flag of the role that each of its columns fills.
Taken = dict[Path, dict[str, str]]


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
        return File(user_path(self.path))

    @property
    def is_lines(self) -> bool:
        return self.file.suffix not in TABLE_SUFFIXES and self.name is None and not self.header

    @property
    def is_rasa(self) -> bool:
        """Its examples are its one column, whatever name is given."""
        return self.file.suffix in rasa.SUFFIXES

    @property
    def conll_layout(self) -> conll.Layout | None:
        may_be = self.is_lines or (self.file.suffix == ".tsv" and self.name is None)
        return conll_layout(self.file) if may_be else None

    def read(self, taken: Taken | None = None) -> Iterator[list[str]]:
        """The texts of each item. A blank line or record is an item; a grid's empty row is not."""
        if self.is_rasa:
            return ([example.text] for example in rasa.RasaFile(self.file).examples)
        if layout := self.conll_layout:
            return ([own.text] for own in conll.read_sentences(self.file, layout) if own.rows)
        return ([line] for line in plain_lines(self.file)) if self.is_lines else self._cells(taken)

    def _cells(self, taken: Taken | None) -> Iterator[list[str]]:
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
    headless = [column._replace(header=None) for column in columns]
    if not all(column.is_lines for column in headless):  # then --header is meant for the tables
        columns = [h if h.is_lines else c for c, h in zip(columns, headless, strict=True)]
    references = {c.file.path.resolve() for c in columns if c.is_lines and c.usual is REFERENCE}
    for column in (c for c in columns if c.is_lines and c.usual is not REFERENCE):
        if column.file.path.resolve() in references:
            raise ParalabError(f"{column.path} cannot be its own references. Give another file.")
    taken: Taken = {}
    named_first = sorted(columns, key=lambda column: column.name is None)
    read = {c: [[text.strip() for text in texts] for texts in c.read(taken)] for c in named_first}
    for path, roles in taken.items():
        log.info("%s: %s", path.name, ", ".join(f"{flag} {key}" for key, flag in roles.items()))
    files = [read[column] for column in columns]
    filled = (i for items in files for i, texts in enumerate(items, start=1) if any(texts))
    count = max(filled, default=0)
    if any(len(items) < count for items in files):
        found = ", ".join(f"{column.path} has {len(read[column]):,}" for column in columns)
        raise ParalabError(f"The files must have a line or row for each item, but {found}.")
    return [list(item) for item in zip(*(items[:count] for items in files), strict=True)]


class Layout(NamedTuple):
    """The key of the column for each role."""

    texts: list[str]  # the source first
    label: str | None
    cluster: str | None
    split: str | None

    @property
    def used(self) -> list[str]:
        return [*self.texts, *filter(None, (self.label, self.cluster, self.split))]


@dataclass(frozen=True)
class Columns:
    """The user's word on a table. Columns go by name or number; "none" switches a role off."""

    texts: Sequence[str] = ()
    label: str | None = None
    positive: Sequence[str] = ()  # the labels of paraphrases, if not 1, true or yes
    cluster: str | None = None
    sheet: str | None = None
    header: bool | None = None  # whether there is one

    def knows(self, key: str) -> int:
        if key and not key.isdecimal() and key in map(column_key, self.texts):
            return NAMED
        given = key and not key.isdecimal() and key in map(column_key, [self.label, self.cluster])
        return bool(given) or any(pattern.fullmatch(key) for pattern in _USUAL)

    def verdict(self, label: str) -> bool | None:
        if not self.positive:
            return verdict(label)
        return plain_label(label) in map(plain_label, self.positive)

    def layout(self, table: Table) -> Layout:
        require_no_doubt(table, "--columns")
        layout = self._layout(table)
        if twice := [key for key, count in Counter(layout.used).items() if count > 1]:
            raise ParalabError(f"{table.file}: the column {twice[0]!r} has two roles. Give it one.")
        return layout

    def rows(self, table: Table, layout: Layout, rows: Iterable[Row]) -> Iterator[Row]:
        """The same. Having seen them all, it refuses pairs whose label may have been overlooked."""
        unused = [key for key in table.columns if key not in layout.used]
        checked = self.label is None and layout.label is None and not _is_one(table, layout.texts)
        values: dict[str, Counter[str]] = {key: Counter() for key in unused if checked}
        for row in rows:
            for key, found in values.items():
                found[row.text(key)] += 1
            values = {key: found for key, found in values.items() if len(found) <= MOST_GRADES}
            yield row
        for key, found in values.items():
            if _are_labels(found) and not CLUSTER.fullmatch(key):
                shown = ", ".join(repr(value[:20]) for value, _ in found.most_common(5))
                raise ParalabError(
                    f"{table.file}: the column {key!r} looks like a label: it holds {shown}. Give "
                    f"--label {key} and --positive the values of paraphrases, or --label none if "
                    "all rows are."
                )

    def _layout(self, table: Table) -> Layout:
        texts = [named(table, name) for name in self.texts] or _usual_texts(table)
        cluster = _role(table, self.cluster, CLUSTER, "--cluster")
        split = _role(table, None, SPLIT, "") if table.has_header else None
        if _is_one(table, texts):  # any label is then a class, and no verdict
            return Layout(texts, self.label and _role(table, self.label), cluster, split)
        label = _role(table, self.label, LABEL, "--label")
        flags = [key for key in table.columns if key not in texts and _is_flag(table, key)]
        if self.label is None and not table.has_header and len(flags) == 1:
            label = flags[0]
        if label is None and self.label is None:
            self._require_no_grades(table)
        # Rows of pairs join by their sentences; a group beside them may well be a topic.
        return Layout(texts, label, self.cluster and cluster, split)

    def _require_no_grades(self, table: Table) -> None:
        """Or else pairs that were graded as unrelated would be taken for paraphrases."""
        if grades := matching(table, GRADE):
            raise ParalabError(
                f"{table.file}: the column {grades[0]!r} looks like a grade. Give --label "
                f"{grades[0]} and --positive the grades of paraphrases, or --label none if all "
                "rows are."
            )
        if self.positive:
            raise ParalabError(
                f"--positive needs a label, and {table.file} has none by a usual name: "
                f"{describe(table)}. Give --label its name."
            )


def _usual_texts(table: Table) -> list[str]:
    if not table.has_header:
        found = _sentence_columns(table)
    elif len(numbered := matching(table, NUMBERED)) > 1:
        found = numbered
    else:
        usual = matching(table, *TEXTS)
        worded = [key for key in usual if has_words(table, key)]
        sources = [key for key in worded if SOURCE.fullmatch(key)]
        others = [key for key in worded if key not in sources]
        found = sources + others if len(sources) <= 1 else []
        # With one text, a second column of sentences is likely its paraphrase by another name.
        if len(found) == 1 and len(_prose_columns(table)) > 1:
            found = []
    if not found and not table.has_header and all(row.is_empty for row in table.head):
        raise ParalabError(f"{table.file} holds no sentences: it is empty.")
    if not found:
        raise ParalabError(
            f"Cannot tell which columns of {table.file} hold the sentences: "
            f"{describe(table)}. Give --columns their names, or their numbers if there "
            "is no header."
        )
    return found


def _sentence_columns(table: Table) -> list[str]:
    """Without a header: all, if the first row reads as sentences, but for a label or an index."""
    first = next((row for row in table.head if not row.is_empty), None)
    keys = [key for key in table.columns if not (_is_flag(table, key) or _is_index(table, key))]
    if first is None or len(table.columns) == 1:
        return table.columns if first else []
    cells = list(filter(None, map(first.text, keys)))
    reads_as_data = all(len(cell.split()) > 3 or re.search(r"\D[.?!。？]$", cell) for cell in cells)
    return keys if len(cells) > 1 and reads_as_data else []


def _role(
    table: Table, name: str | None, usual: re.Pattern[str] | None = None, flag: str = ""
) -> str | None:
    if name is not None:
        return None if name.lower() == NONE else named(table, name)
    found = matching(table, usual) if usual else []
    if len(found) > 1:
        raise ParalabError(f"{table.file} has both {' and '.join(found)}. Choose one with {flag}.")
    return found[0] if found else None


def _values(table: Table, key: str) -> list[str]:
    return [text for row in table.head if (text := row.text(key))]


def _is_one(table: Table, texts: list[str]) -> bool:
    """Whether each row is one sentence."""
    return len(texts) == 1 and all(len(row.texts(texts[0])) < 2 for row in table.head)


def _are_labels(found: Counter[str]) -> bool:
    """Up to five values that recur, or grades up to 10. A blank may stand for "no"."""
    filled = [value for value in found if value]
    recur = sum(map(found.__getitem__, filled)) > len(filled)
    graded = all(re.fullmatch(r"[-+]?(\d|10)([.,]\d+)?", value) for value in filled)
    fractions = any(re.search(r"[.,]0*[1-9]", value) for value in filled)
    return len(found) > 1 and ((recur and (len(filled) <= 5 or graded)) or (graded and fractions))


def _is_flag(table: Table, key: str) -> bool:
    """A few other values, such as "?", do not hide one."""
    found = Counter(map(verdict, _values(table, key)))
    both = found[True] > 0 and found[False] > 0
    return both and found.total() > 2 and 4 * found[None] <= found.total()


def _is_index(table: Table, key: str) -> bool:
    values = _values(table, key)
    return any(values == [str(n + first) for n in range(len(values))] for first in (0, 1))


def _prose_columns(table: Table) -> list[str]:
    def is_prose(values: list[str]) -> bool:
        return 2 * len({value for value in values if len(value.split()) > 2}) > len(table.head)

    return [key for key in table.columns if is_prose(_values(table, key))]
