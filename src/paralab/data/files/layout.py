"""What each column of a user's table is for: as the user says, or by its usual name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from paralab.data.builder import plain_label, verdict
from paralab.data.files import columns
from paralab.data.files.table import NAMED, Row, Table, column_key
from paralab.errors import ParalabError

NONE = "none"
MOST_GRADES = 1000  # a column with more distinct values is no label

_USUAL = (*columns.TEXTS, columns.LABEL, columns.CLUSTER, columns.SPLIT)


class Layout(NamedTuple):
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
        columns.require_no_doubt(table, "--columns")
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
            if _are_labels(found) and not columns.CLUSTER.fullmatch(key):
                shown = ", ".join(repr(value[:20]) for value, _ in found.most_common(5))
                raise ParalabError(
                    f"{table.file}: the column {key!r} looks like a label: it holds {shown}. Give "
                    f"--label {key} and --positive the values of paraphrases, or --label none if "
                    "all rows are."
                )

    def _layout(self, table: Table) -> Layout:
        texts = [columns.named(table, name) for name in self.texts] or _usual_texts(table)
        cluster = _role(table, self.cluster, columns.CLUSTER, "--cluster")
        split = _role(table, None, columns.SPLIT, "") if table.has_header else None
        if _is_one(table, texts):  # any label is then a class, and no verdict
            return Layout(texts, self.label and _role(table, self.label), cluster, split)
        label = _role(table, self.label, columns.LABEL, "--label")
        flags = [key for key in table.columns if key not in texts and _is_flag(table, key)]
        if self.label is None and not table.has_header and len(flags) == 1:
            label = flags[0]
        if label is None and self.label is None:
            self._require_no_grades(table)
        # Rows of pairs join by their sentences; a group beside them may well be a topic.
        return Layout(texts, label, self.cluster and cluster, split)

    def _require_no_grades(self, table: Table) -> None:
        """Or else pairs that were graded as unrelated would be taken for paraphrases."""
        if grades := columns.matching(table, columns.GRADE):
            raise ParalabError(
                f"{table.file}: the column {grades[0]!r} looks like a grade. Give --label "
                f"{grades[0]} and --positive the grades of paraphrases, or --label none if all "
                "rows are."
            )
        if self.positive:
            raise ParalabError(
                f"--positive needs a label, and {table.file} has none by a usual name: "
                f"{columns.describe(table)}. Give --label its name."
            )


def _usual_texts(table: Table) -> list[str]:
    if not table.has_header:
        found = _sentence_columns(table)
    elif len(numbered := columns.matching(table, columns.NUMBERED)) > 1:
        found = numbered
    else:
        usual = columns.matching(table, *columns.TEXTS)
        worded = [key for key in usual if columns.has_words(table, key)]
        sources = [key for key in worded if columns.SOURCE.fullmatch(key)]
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
            f"{columns.describe(table)}. Give --columns their names, or their numbers if there "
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
        return None if name.lower() == NONE else columns.named(table, name)
    found = columns.matching(table, usual) if usual else []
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
