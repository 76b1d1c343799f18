"""The names that columns usually have, as keys, and the choice of a column that a user names."""

import re

from paralab.data.files.table import Table, column_key
from paralab.errors import ParalabError

_TEXT = "sentence|sent|text|question|query|utterance|caption|phrase"
_SOURCE = "source|src|input|original|seminput"
_PARAPHRASE = "paraphrase|paraphrased|para|rewrite"

# One of several columns alike: sentence1, text_b, q2, and MRPC's "#1 String".
NUMBERED = re.compile(rf"({_TEXT}|s|q)\d+|({_TEXT})[ab]|\dstring")
SOURCE = re.compile(rf"({_SOURCE})({_TEXT})?|({_TEXT})s?|qs|set")
REFERENCE = re.compile(rf"(reference|ref|target|tgt|{_PARAPHRASE})({_TEXT})?s?\d*")
OUTPUT = re.compile(rf"(output|prediction|hypothesis|generated|{_PARAPHRASE})({_TEXT})?s?\d*")
LABEL = re.compile(r"(gold)?labels?|(is)?duplicate|isparaphrase|quality")
CLUSTER = re.compile(r"(cluster|group)(id)?")
SPLIT = re.compile(r"split")


def matching(table: Table, *patterns: re.Pattern[str]) -> list[str]:
    return [key for key in table.columns if any(pattern.fullmatch(key) for pattern in patterns)]


def named(table: Table, name: str) -> str:
    """The column with this name, or with this number, counted from 1."""
    key = column_key(name)
    if key in table.columns:
        return key
    if key.isdecimal() and 1 <= int(key) <= len(table.columns):
        return table.columns[int(key) - 1]
    raise ParalabError(f"{table.file} has no column {name!r}: {describe(table)}.")


def describe(table: Table) -> str:
    if table.has_header:
        return f"its columns are {', '.join(table.columns)}"
    if first := next((row for row in table.head if not row.is_empty), None):
        cells = " | ".join(map(first.text, table.columns))
        return f"line {first.line} is not a known header, and reads {cells[:100]!r}"
    return "it is empty"
