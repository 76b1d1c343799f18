"""Quora Question Pairs: the publisher's TSV, Kaggle's CSV, GLUE's QQP, or SEPARATOR's splits."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from paralab.data.builder import Builder
from paralab.data.corpora import separator
from paralab.data.corpora.rows import usable_rows, verdict
from paralab.data.dataset import SPLITS, Dataset
from paralab.data.files.columns import describe
from paralab.data.files.download import download, sha256
from paralab.data.files.file import File, find
from paralab.data.files.table import read_table
from paralab.errors import ParalabError

log = logging.getLogger(__name__)

URL = "https://qim.fs.quoracdn.net/quora_duplicate_questions.tsv"
KNOWN_SHA256 = "b3350dbb1d98db1f5abca85d736ba514bf4da253fae53939303d79fe921ec7c8"

_WANTED = "Quora's quora_duplicate_questions.tsv, Kaggle's train.csv or GLUE's QQP"
_FILES = (r"quora_duplicate_questions\.tsv", r"(train|questions)\.csv", r"(train|dev)\.tsv")
_COLUMNS = ("question1", "question2", "isduplicate")


def build_quora(raw: Path | None = None, seed: int = 0, max_clusters: int | None = None) -> Dataset:
    files = find(raw or _download(), _WANTED, *_FILES, separator.FILES)
    if separator.are_splits(files):
        return separator.build("quora", files, max_clusters)
    builder = Builder("quora", seed, max_clusters)
    for file in files:
        _read(file, builder)
    dataset = builder.build()
    # Mending comes last, so that it has no bearing on which split a cluster is in.
    train, valid, test = (
        [list(map(_mend_quotes, cluster)) for cluster in dataset.split(name)] for name in SPLITS
    )
    return replace(dataset, train=train, valid=valid, test=test)


def _download() -> Path:
    """Another checksum is only a warning, since the file's address names no version."""
    if (found := sha256(path := download(URL))) != KNOWN_SHA256:
        log.warning("%s has SHA-256 %s, not the known %s.", path, found, KNOWN_SHA256)
    return path


def _read(file: File, builder: Builder) -> None:
    table = read_table(file, _COLUMNS.__contains__)
    if not set(_COLUMNS) <= set(table.columns):
        raise ParalabError(
            f"{file} lacks the columns question1, question2 and is_duplicate: {describe(table)}. "
            f"Give {_WANTED}."
        )
    for row in usable_rows(table, builder):
        *questions, label = map(row.text, _COLUMNS)
        if (duplicate := verdict(label)) is None:
            builder.drop("rows whose is_duplicate is not 0 or 1", table.where(row))
        else:
            (builder.add if duplicate else builder.add_unrelated)(questions)


def _mend_quotes(question: str) -> str:
    """Undo the second layer of CSV quoting that some copies of the corpus have."""
    if re.fullmatch(r'"([^"]|"")*"', question):
        question = question[1:-1].strip()
    return question.replace('""', '"')
