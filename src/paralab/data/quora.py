"""Quora Question Pairs, from the publisher's TSV or Kaggle's CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from paralab.data.clusters import join_pairs, sentence_key, split_clusters, unpaired
from paralab.data.dataset import Dataset
from paralab.data.download import download, sha256
from paralab.data.textfile import open_text
from paralab.errors import ParalabError

URL = "http://qim.fs.quoracdn.net/quora_duplicate_questions.tsv"
KNOWN_SHA256 = "b3350dbb1d98db1f5abca85d736ba514bf4da253fae53939303d79fe921ec7c8"

_FILE_NAMES = ("quora_duplicate_questions.tsv", "train.csv", "questions.csv", "train.tsv")
_COLUMNS = ("question1", "question2", "is_duplicate")
_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


def build_quora(raw: Path | None = None, seed: int = 0) -> Dataset:
    """`raw` is the corpus's file or a folder that holds it. Without it, the file is downloaded."""
    path = download(URL, KNOWN_SHA256) if raw is None else _find_file(raw)
    pairs, others, dropped = read_pairs(path)
    clusters, lone = join_pairs(pairs)
    dropped["clusters with only one distinct sentence"] = lone
    # Mending comes last, so that it has no bearing on which split a cluster is in.
    train, valid, test = (
        [[_mend_quotes(question) for question in cluster] for cluster in split]
        for split in split_clusters(clusters, seed)
    )
    train += unpaired(map(_mend_quotes, others), clusters)
    return Dataset(
        name="quora",
        synthetic=False,
        train=train,
        valid=valid,
        test=test,
        split_seed=seed,
        sources={path.name: sha256(path)},
        dropped=dict(sorted((+dropped).items())),
    )


def read_pairs(path: Path) -> tuple[list[tuple[str, str]], list[str], Counter[str]]:
    """The pairs marked as duplicates, the questions of the rest, and why rows were dropped."""
    pairs, others = [], []
    dropped: Counter[str] = Counter()
    for row in _rows(path):
        if row is None:
            dropped["rows with stray quotes or the wrong number of fields"] += 1
            continue
        first, second, label = (" ".join(row[column].split()) for column in _COLUMNS)
        if label.lower() not in _LABELS:
            dropped["rows whose is_duplicate is not 0 or 1"] += 1
        elif not _LABELS[label.lower()]:
            others += [first, second]
        elif not (sentence_key(first) and sentence_key(second)):
            dropped["rows with an empty question"] += 1
        else:
            pairs.append((first, second))
    if not pairs:
        dropped["rows not marked as duplicates"] = len(others) // 2
        found = (
            ", ".join(f"{count:,} {reason}" for reason, count in (+dropped).items()) or "no rows"
        )
        raise ParalabError(
            f"{path} holds no duplicate questions: it has {found}. "
            "Give a file with rows whose is_duplicate is 1."
        )
    return pairs, others, dropped


def _mend_quotes(question: str) -> str:
    """Undo the second layer of CSV quoting that some copies of the corpus have."""
    if re.fullmatch(r'"([^"]|"")*"', question):
        question = question[1:-1].strip()
    return question.replace('""', '"')


def _find_file(raw: Path) -> Path:
    candidates = [raw, *(raw / (name + gz) for name in _FILE_NAMES for gz in ("", ".gz"))]
    for path in candidates:
        if path.is_file():
            return path
    cause = f"holds none of {', '.join(_FILE_NAMES)}" if raw.is_dir() else "is not a file or folder"
    raise ParalabError(f"{raw} {cause}. Give --raw the path of Quora's file, gzipped or not.")


def _rows(path: Path) -> Iterator[dict[str, str] | None]:
    """Each record by column name, or None for one that is malformed."""
    with open_text(path) as lines:
        header, delimiter, header_line = _read_header(lines, path)
        # A question may hold a line break, but not with a label before it or ids after it.
        row_boundary = re.compile(rf"{delimiter}[01][\r\n]|[\r\n](\d+{delimiter}){{3}}")
        reader = csv.reader(lines, delimiter=delimiter, strict=True)
        while True:
            start = reader.line_num + 1
            try:
                fields = next(reader)
            except StopIteration:
                return
            except csv.Error:
                fields = None
            if reader.line_num > start and (not fields or any(map(row_boundary.search, fields))):
                raise ParalabError(
                    f"{path}, line {header_line + start}: a quote opens and is not closed, so it "
                    'swallows the rows after it. Close it, and write a quote in a question as "".'
                )
            if fields is None:
                yield None
            elif any(field.strip() for field in fields):
                fits = len(fields) >= len(header) and not any(fields[len(header) :])
                yield dict(zip(header, fields, strict=False)) if fits else None


def _read_header(lines: Iterator[str], path: Path) -> tuple[list[str], str, int]:
    """The column names, the delimiter and the header's line number. A title may come first."""
    first_line = ""
    for number, line in zip(range(1, 11), lines, strict=False):
        first_line = first_line or line.strip()
        for delimiter in "\t,;":
            names = [name.strip(' "\r\n').lower() for name in line.split(delimiter)]
            if all(names.count(column) == 1 for column in _COLUMNS):
                return names, delimiter, number
    found = f"it begins {first_line[:80]!r}" if first_line else "it is empty"
    raise ParalabError(
        f"{path} has no header with the columns {', '.join(_COLUMNS)}: {found}. "
        "Give Quora's quora_duplicate_questions.tsv or Kaggle's train.csv."
    )
