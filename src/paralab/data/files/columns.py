"""The names that columns usually have, as keys, and the choice of a column that a user names."""

import logging
import re

from paralab.data.files.header import column_key
from paralab.data.files.table import Table
from paralab.errors import ParalabError

log = logging.getLogger(__name__)

_TEXT = "sentence|sent|text|question|query|utterance|caption|phrase"
_SOURCE = "source|src|input|original|seminput"
_PARAPHRASE = "paraphrase|paraphrased|para|rewrite"

# One of several columns alike: sentence1, text_b, q2, and MRPC's "#1 String".
NUMBERED = re.compile(rf"({_TEXT}|s|q)\d+|({_TEXT})[ab]|\dstring")
SOURCE = re.compile(rf"({_SOURCE})({_TEXT})?|({_TEXT})s?|qs|set")
REFERENCE = re.compile(rf"(reference|ref|target|tgt|{_PARAPHRASE})({_TEXT})?s?\d*")
OUTPUT = re.compile(rf"(output|prediction|hypothesis|generated|{_PARAPHRASE})({_TEXT})?s?\d*")
LABEL = re.compile(r"(gold)?labels?|(is)?duplicate|isparaphrase|quality")
GRADE = re.compile(r"\w*(score|similarity|relatedness)|rating")
CLUSTER = re.compile(r"(cluster|group)(id)?|paraphrasesetid")
SPLIT = re.compile(r"split")


def matching(table: Table, *patterns: re.Pattern[str]) -> list[str]:
    return [key for key in table.columns if any(pattern.fullmatch(key) for pattern in patterns)]


def named(table: Table, name: str) -> str:
    """The column with this name, or with this number, counted from 1."""
    key = column_key(name)
    if key in table.columns:
        if not table.has_header:
            _warn_of_header(table, key)
        return key
    if key.isdecimal() and 1 <= int(key) <= len(table.columns):
        return table.columns[int(key) - 1]
    raise ParalabError(f"{table.file} has no column {name!r}: {describe(table)}.")


def describe(table: Table) -> str:
    if table.has_header:
        return f"its columns are {', '.join(table.columns)}"
    if rows := [row for row in table.head if not row.is_empty]:
        # The first of the fullest, and so not a title.
        first = max(rows, key=lambda row: sum(bool(row.text(key)) for key in table.columns))
        cells = " | ".join(map(first.text, table.columns))
        return f"line {first.line} is not a known header, and reads {cells[:100]!r}"
    return "it is empty"


def _warn_of_header(table: Table, key: str) -> None:
    """A number says that there is no header, but one word above sentences looks like one."""
    texts = [(row, row.text(key)) for row in table.head if row.text(key)]
    if len(texts) > 1 and " " not in texts[0][1] and " " in texts[1][1]:
        log.warning(
            "%s: reading %r as a sentence. If it is a header, give that name and not a number.",
            table.where(texts[0][0]),
            texts[0][1],
        )
