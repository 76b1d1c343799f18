"""A user's own files: pairs, labelled pairs, clusters or plain sentences."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from paralab.data.builder import EMPTY, Builder, usable_rows
from paralab.data.dataset import Dataset
from paralab.data.files.columns import Columns, Layout
from paralab.data.files.file import File, find, read_lines
from paralab.data.files.table import ERROR, TABLE_SUFFIXES, Row, Table, read_table
from paralab.errors import ParalabError
from paralab.text.words import alphanumeric_key, strict_key

log = logging.getLogger(__name__)

_SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["valid", "validation", "val", "dev", "development"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# If it recurs. Spreadsheets have errors such as #NV in each language.
_BLANK = re.compile(r"n[/.]?a\.?|nan|null|none|nil|tbd|todo|<na>|\\n|#\S+|loading[.…]+", re.I)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_SUFFIXES = "|".join(map(re.escape, [*TABLE_SUFFIXES, ".txt"]))
_FILES = rf"(?!readme|licen[cs]e|manifest|dataset_(info|dict)|state\.json|cache-).*({_SUFFIXES})"


def build_custom(
    raw: Sequence[Path],
    seed: int = 0,
    max_clusters: int | None = None,
    columns: Columns | None = None,
    name: str = "custom",
) -> Dataset:
    if not raw:
        raise ParalabError(f"{name} is not downloaded. Give its file with --raw PATH.")
    columns, builder = columns or Columns(), Builder(name, seed, max_clusters)
    files = [file for path in raw for file in find(path, "a table or a text file", _FILES)]
    splits = _splits(files)
    tables = [read_table(file, columns.knows, columns.sheet, columns.header) for file in files]
    plain = all(t.file.suffix not in TABLE_SUFFIXES and len(t.columns) == 1 for t in tables)
    if paired := plain and len(files) > len(set(splits)):
        for split in dict.fromkeys(splits):
            aligned = [file for file, its in zip(files, splits, strict=True) if its == split]
            _read_aligned(aligned, split, builder, named=len(raw) == len(files))
    else:
        kinds = [_read(t, split, columns, builder) for t, split in zip(tables, splits, strict=True)]
        paired = any(kinds)
        for file, split, kind in zip(files, splits, kinds, strict=True):
            if paired and not kind and split != "train":
                raise ParalabError(f"{file} has no references. Give pairs, or leave the file out.")
    for file, split in zip(files, splits, strict=True):
        if split != "train" and split not in builder.given:
            raise ParalabError(f"{file} has no usable row for the {split} split. Leave it out.")
    return builder.build(needs_pairs=paired)


def _splits(files: Sequence[File]) -> list[str]:
    """By the files' names, or else by their folders'. A test file is never pooled unasked."""
    splits = [_split_in(file.name) for file in files]
    folders = [_split_in(Path(file.member or file.path).parent.name) for file in files]
    if len(set(splits)) == 1:
        splits = folders
    if len(set(splits)) == 1:
        return ["train"] * len(files)
    if "" in splits or "train" not in splits:
        raise ParalabError(
            f"Cannot tell the splits of {', '.join(map(str, files))}. Put train in the name of "
            "one, and train, valid or test in each other's; or in none, to have them split anew."
        )
    return splits


def _split_in(name: str) -> str:
    words = (word.removesuffix("set") for word in re.split("[^a-z]", name.lower()))
    found = {_SPLITS[word] for word in words if word in _SPLITS}
    return found.pop() if len(found) == 1 else ""


def _read_aligned(files: Sequence[File], split: str, builder: Builder, named: bool) -> None:
    if len(files) < 2:
        raise ParalabError(f"{files[0]} has no file of paraphrases, as other splits do. Give both.")
    if not named:
        raise ParalabError(
            f"Cannot tell whether {files[0]} and {files[1]} paraphrase each other line by line. "
            "If so, give --raw each file, sources first. If not, join them into one file."
        )
    log.info("Reading the same line of %s as paraphrases", " and ".join(map(str, files)))
    lines = [builder.reading(file, read_lines(file), cap=split == "train") for file in files]
    for number, row in enumerate(zip_longest(*lines), start=1):
        if not any(texts := [" ".join((line or "").split()) for line in row]):
            builder.drop(EMPTY)
        elif None in row:
            raise ParalabError(
                f"{files[row.index(None)]} ends after line {number - 1:,}, but another file goes "
                "on. Each line of one must paraphrase the same line of the others."
            )
        else:
            _add(texts, split, builder, paired=True)


def _read(table: Table, split: str, columns: Columns, builder: Builder) -> bool:
    """Returns whether the table is one of paraphrases, and not of unpaired sentences."""
    layout = columns.layout(table)
    paired = bool(layout.cluster) or len(layout.texts) > 1
    paired |= any(len(row.texts(layout.texts[0])) > 1 for row in table.head)
    if len(table.columns) > 1:
        roles = {**layout._asdict(), "texts": ", ".join(layout.texts)}
        found = "; ".join(f"{role}: {key}" for role, key in roles.items() if key)
        log.info("%s: %s%s", table.file, "" if table.has_header else "no header; ", found)
    if not paired:
        log.info("%s: each row is read as one sentence, with no paraphrase", table.file)
    for row_split, texts in _groups(table, layout, split, columns, builder):
        _add(texts, row_split, builder, paired)
    return paired


def _add(texts: list[str], split: str, builder: Builder, paired: bool) -> None:
    texts = _composed(texts)
    if split == "train":
        builder.add(texts) if paired else builder.add_sentence("".join(texts))
    elif len(texts := list(filter(alphanumeric_key, texts))) > paired:
        builder.given.setdefault(split, []).append(texts)
    else:
        builder.drop("held-out rows with too few sentences")


def _composed(texts: list[str]) -> list[str]:
    """Some programs save "é" as a letter and an accent."""
    return [unicodedata.normalize("NFC", text) for text in texts]


def _groups(
    table: Table, layout: Layout, split: str, columns: Columns, builder: Builder
) -> Iterator[tuple[str, list[str]]]:
    """Texts that paraphrase one another, with their split."""
    clusters: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    rows = usable_rows(table, builder, cap=split == "train" and not layout.split)
    for row, texts in _sentences(columns.rows(table, layout, rows), table, layout, builder):
        row_split = _split_of(row, table, layout.split) if layout.split else split
        is_paraphrase = not layout.label or _verdict_of(row, table, layout.label, columns)
        if is_paraphrase is None:
            builder.drop("rows with no label", table.where(row))
        elif row_split == "train" and builder.is_full:
            builder.drop("training rows past --max-clusters")
        elif not is_paraphrase and row_split == "train":
            builder.add_unrelated(_composed(texts))
        elif not is_paraphrase:
            builder.drop("held-out pairs that are not paraphrases")
        elif not layout.cluster:
            yield row_split, texts
        elif (cluster := row.text(layout.cluster)) not in ("", "-1"):  # scikit-learn's "none"
            clusters[row_split, cluster] += texts
        else:
            builder.drop("rows with no cluster", table.where(row))
    for (row_split, _), texts in clusters.items():
        if row_split != "train" or not builder.is_full:
            yield row_split, texts


def _sentences(
    rows: Iterator[Row], table: Table, layout: Layout, builder: Builder
) -> Iterator[tuple[Row, list[str]]]:
    """Each row's. What stands in for a missing one would chain unrelated rows into a cluster."""

    def texts(row: Row) -> list[str]:
        return [text for column in layout.texts for text in row.texts(column)]

    def blanks_in(texts: list[str]) -> Iterator[str]:
        return map(strict_key, filter(_BLANK.fullmatch, texts))

    blanks = Counter(key for row in table.head for key in blanks_in(texts(row)))
    for row in rows:
        found = texts(row)
        if len(found) == len(layout.texts) and all(" " in text for text in found):  # most rows
            yield row, found
            continue
        if row.record.line > table.head[-1].record.line:
            blanks.update(blanks_in(found))
        kept = [s for s in found if not (_BLANK.fullmatch(s) and blanks[strict_key(s)] > 1)]
        kept = [text for text in kept if not _NUMBER.fullmatch(text)]
        errors = sum(bool(ERROR.fullmatch(str(row.cells.get(key)))) for key in layout.texts)
        for _ in range(errors + len(found) - len(kept)):
            builder.drop("cells with an error, a placeholder or only a number", table.where(row))
        yield row, kept


def _split_of(row: Row, table: Table, column: str) -> str:
    if (name := row.text(column).lower()) not in _SPLITS:
        raise ParalabError(f"{table.where(row)}: the split is {name!r}. Use train, valid or test.")
    return _SPLITS[name]


def _verdict_of(row: Row, table: Table, column: str, columns: Columns) -> bool | None:
    if not (label := row.text(column)):
        return None
    if (is_paraphrase := columns.verdict(label)) is None:
        raise ParalabError(
            f"{table.where(row)}: the label {label[:40]!r} is not 0 or 1. Give --positive the "
            "labels that mark paraphrases, or --label none if all rows are."
        )
    return is_paraphrase
