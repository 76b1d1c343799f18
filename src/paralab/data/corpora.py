"""The published corpora, from their publishers' layouts to a dataset.

These are Quora, WikiAnswers, MSCOCO and Twitter, and SEPARATOR's splits of the first two.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from paralab.data.builder import EMPTY, TOO_WIDE, Builder, usable_rows
from paralab.data.clusters import Cluster, Joiner
from paralab.data.dataset import SPLITS, Dataset
from paralab.data.files.columns import describe, verdict
from paralab.data.files.file import File, download, find, read_lines, sha256
from paralab.data.files.formats import json_document
from paralab.data.files.table import JSON_SUFFIXES, Table, read_table
from paralab.errors import ParalabError
from paralab.text.words import alphanumeric_key

log = logging.getLogger(__name__)

QUORA_URL = "https://qim.fs.quoracdn.net/quora_duplicate_questions.tsv"
QUORA_SHA256 = "b3350dbb1d98db1f5abca85d736ba514bf4da253fae53939303d79fe921ec7c8"

_QUORA_WANTED = "Quora's quora_duplicate_questions.tsv, Kaggle's train.csv or GLUE's QQP"
_QUORA_FILES = (r"quora_duplicate_questions\.tsv", r"(train|questions)\.csv", r"(train|dev)\.tsv")
_QUORA_COLUMNS = ("question1", "question2", "isduplicate")


def build_quora(raw: Path | None = None, seed: int = 0, max_clusters: int | None = None) -> Dataset:
    files = find(raw or _download_quora(), _QUORA_WANTED, *_QUORA_FILES, _SEPARATOR_FILES)
    if _are_separator_splits(files):
        return _build_separator_splits("quora", files, max_clusters)
    builder = Builder("quora", seed, max_clusters)
    for file in files:
        _read_quora(file, builder)
    dataset = builder.build()
    # Mending comes last, so that it has no bearing on which split a cluster is in.
    train, valid, test = (
        [list(map(_mend_quotes, cluster)) for cluster in dataset.split(name)] for name in SPLITS
    )
    return replace(dataset, train=train, valid=valid, test=test)


def _download_quora() -> Path:
    """Another checksum is only a warning, since the file's address names no version."""
    if (found := sha256(path := download(QUORA_URL))) != QUORA_SHA256:
        log.warning("%s has SHA-256 %s, not the known %s.", path, found, QUORA_SHA256)
    return path


def _read_quora(file: File, builder: Builder) -> None:
    table = read_table(file, _QUORA_COLUMNS.__contains__)
    if not set(_QUORA_COLUMNS) <= set(table.columns):
        raise ParalabError(
            f"{file} lacks the columns question1, question2 and is_duplicate: {describe(table)}. "
            f"Give {_QUORA_WANTED}."
        )
    for row in usable_rows(table, builder):
        *questions, label = map(row.text, _QUORA_COLUMNS)
        if (duplicate := verdict(label)) is None:
            builder.drop("rows whose is_duplicate is not 0 or 1", table.where(row))
        else:
            (builder.add if duplicate else builder.add_unrelated)(questions)


def _mend_quotes(question: str) -> str:
    """Undo the second layer of CSV quoting that some copies of the corpus have."""
    if re.fullmatch(r'"([^"]|"")*"', question):
        question = question[1:-1].strip()
    return question.replace('""', '"')


PARALEX_URL = "https://knowitall.cs.washington.edu/paralex/wikianswers-paraphrases-1.0.tar.gz"

_WIKIANSWERS_WANTED = "Paralex's word_alignments.txt and questions.txt, or the clusters' part-00000"
_PAIRS, _QUESTIONS = "word_alignments.txt", "questions.txt"
_WIKIANSWERS_FILES = r"word_alignments\.txt|questions\.txt|part-\d+|.*\.jsonl"


def build_wikianswers(
    raw: Path | None = None, seed: int = 0, max_clusters: int | None = None
) -> Dataset:
    files = find(raw or download(PARALEX_URL), _WIKIANSWERS_WANTED, _WIKIANSWERS_FILES)
    if _are_separator_splits(files):
        return _build_separator_splits("wikianswers", files, max_clusters)
    builder = Builder("wikianswers", seed, max_clusters)
    by_name = {file.name: file for file in files}
    if _PAIRS in by_name:
        if _QUESTIONS not in by_name:
            raise ParalabError(
                f"{by_name[_PAIRS]} holds only lemmas. Give --raw the folder or archive that "
                f"also holds {_QUESTIONS}."
            )
        _read_paralex(by_name[_PAIRS], by_name[_QUESTIONS], builder)
        return builder.build()
    for file in sorted(files, key=lambda file: file.name == _QUESTIONS):
        if file.name == _QUESTIONS:
            for line in builder.reading(file, read_lines(file)):
                builder.add_sentence(_tidy_question(line.split("\t")[0]))
        elif file.suffix in JSON_SUFFIXES:
            for row in usable_rows(_json_table(file), builder):
                builder.add(row.texts("set"))
        else:
            _read_dump(file, builder)
    return builder.build()


def _read_dump(file: File, builder: Builder) -> None:
    """A cluster a line. Its questions begin "q:", and its answers "a:"."""
    for line in builder.reading(file, read_lines(file)):
        if line.strip():
            builder.add(
                [_tidy_question(field[2:]) for field in line.split("\t") if field.startswith("q:")]
            )
        else:
            builder.drop(EMPTY)


def _read_paralex(pairs: File, questions: File, builder: Builder) -> None:
    """The pairs are of lemmas. Of the questions that share theirs, the first in order stands in."""
    natural: dict[str, str] = {}
    for line in builder.reading(questions, read_lines(questions)):
        if len(fields := line.split("\t")) >= 4:
            question, lemmas = _tidy_question(fields[0]), fields[3].strip()
            natural[lemmas] = min(question, natural.get(lemmas, question))
    for number, line in enumerate(builder.reading(pairs, read_lines(pairs)), start=1):
        fields = [field.strip() for field in line.split("\t")]
        if not any(fields):
            builder.drop(EMPTY)
        elif not 2 <= len(fields) <= 3:
            builder.drop(TOO_WIDE, f"{pairs}, line {number}")
        elif fields[0] in natural and fields[1] in natural:
            builder.add([natural[fields[0]], natural[fields[1]]])
        else:
            builder.drop(f"pairs whose lemmas are not in {_QUESTIONS}", f"{pairs}, line {number}")


def _tidy_question(question: str) -> str:
    return " ".join(question.split()).replace(" ?", "?")


COCO_URL = (
    "https://s3.amazonaws.com/images.cocodataset.org/annotations/annotations_trainval2017.zip"
)
COCO_SHA256 = "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268"

_COCO_FILES = (r"captions_(train|val)2017\.json", r"captions_(train|val)\d*\.json")


def build_mscoco(
    raw: Path | None = None, seed: int = 0, max_clusters: int | None = None
) -> Dataset:
    files = find(
        raw or download(COCO_URL, COCO_SHA256), "COCO's captions_train2017.json", *_COCO_FILES
    )
    builder = Builder("mscoco", seed, max_clusters)
    for file in files:
        is_test = len(files) > 1 and file.name.startswith("captions_val")
        joiner = builder.published_test if is_test else builder.pool
        for captions in builder.reading(file, _captions_by_image(file, builder), cap=not is_test):
            builder.add(_new_captions(captions, joiner, builder), joiner)
    return builder.build()


def _captions_by_image(file: File, builder: Builder) -> list[list[str]]:
    """The captions of each image, in the order of the images' ids."""
    images: defaultdict[int, list[str]] = defaultdict(list)
    try:
        for annotation in json_document(file)["annotations"]:
            caption = " ".join((annotation["caption"] or "").split())
            if alphanumeric_key(caption):
                images[annotation["image_id"]].append(caption)
            else:
                builder.drop("captions with no words")
        return [images[image] for image in sorted(images)]
    except (LookupError, TypeError, AttributeError) as error:
        raise ParalabError(
            f'{file} has no "annotations" that each hold an "image_id" and a "caption". '
            "Give COCO's captions_train2017.json."
        ) from error


def _new_captions(captions: list[str], joiner: Joiner, builder: Builder) -> list[str]:
    """A stock caption would chain different images into one cluster."""
    new = [caption for caption in captions if caption not in joiner]
    builder.dropped["captions that an earlier image has too"] += len(captions) - len(new)
    return new


_TWITTER_FILES = r"twitter_url_corpus_\w+\.txt|(train|dev|test)\.tsv"
_VOTES = re.compile(r"\((\d), ?6\)")
_ENOUGH_VOTES = 4


def build_twitter(
    raw: Path | None = None, seed: int = 0, max_clusters: int | None = None
) -> Dataset:
    if raw is None:
        raise ParalabError(
            "The Twitter URL corpus cannot be downloaded: its authors, Lan, Qiu, He and Xu, give "
            "it on request at https://languagenet.github.io/. Then pass it with --raw PATH."
        )
    files = find(raw, "Twitter_URL_Corpus_train.txt or train.tsv", _TWITTER_FILES)
    builder = Builder("twitter", seed, max_clusters)
    for file in files:
        _read_twitter(file, builder, is_test=len(files) > 1 and "test" in file.name)
    return builder.build()


def _read_twitter(file: File, builder: Builder, is_test: bool) -> None:
    """Two sentences, and then votes or a label. Quotes are text, and some rows have spare tabs."""
    for number, line in enumerate(builder.reading(file, read_lines(file), not is_test), start=1):
        fields = [" ".join(field.split()) for field in line.split("\t") if field.strip()]
        label = fields[2] if len(fields) > 2 else ""
        votes = _VOTES.fullmatch(label)
        is_paraphrase = int(votes[1]) >= _ENOUGH_VOTES if votes else verdict(label)
        if not fields:
            builder.drop(EMPTY)
        elif is_paraphrase is None:
            if number > 1 or label.lower() != "label":
                builder.drop("rows without two sentences and a label", f"{file}, line {number}")
        elif is_paraphrase:
            builder.add(fields[:2], builder.published_test if is_test else None)
        elif is_test:
            builder.drop("test pairs that are not paraphrases")
        else:
            builder.add_unrelated(fields[:2])


# The splits of Quora and Paralex that SEPARATOR (Hosking and Lapata, 2021) published.
_SEPARATOR_FILES = r"(train|dev|test)\.jsonl"
_SEPARATOR_SPLITS = {"train": "train.jsonl", "valid": "dev.jsonl", "test": "test.jsonl"}
_CLUSTER, _ITEM = ("qs",), ("seminput", "paras")


def _are_separator_splits(files: Sequence[File]) -> bool:
    named = (file for file in files if file.name in _SEPARATOR_SPLITS.values())
    return any(_separator_layout(_json_table(file)) for file in named)


def _build_separator_splits(
    corpus: str, files: Sequence[File], max_clusters: int | None
) -> Dataset:
    builder = Builder(f"{corpus}-separator", max_clusters=max_clusters)
    for split, name in _SEPARATOR_SPLITS.items():
        table = _separator_table([_json_table(file) for file in files if file.name == name], split)
        cap = max_clusters if split == "train" else None
        builder.given[split] = _separator_clusters(table, builder)[:cap]
    return builder.build()


def _separator_table(tables: list[Table], split: str) -> Table:
    """Their archives hold each split in several forms. Scoring takes items, training clusters."""
    for layout in (_CLUSTER, _ITEM) if split == "train" else (_ITEM, _CLUSTER):
        match [table for table in tables if _separator_layout(table) == layout]:
            case [table]:
                return table
            case [first, second, *_]:
                raise ParalabError(
                    f"Both {first.file} and {second.file} could be the {split} split. Put the "
                    "three files that you want in a folder, and give --raw that folder."
                )
    raise ParalabError(
        f'Found no {_SEPARATOR_SPLITS[split]} with "qs", or with "sem_input" and "paras". '
        "Give --raw the folder or archive that holds train.jsonl, dev.jsonl and test.jsonl."
    )


def _separator_clusters(table: Table, builder: Builder) -> list[Cluster]:
    layout, clusters = _separator_layout(table), []
    for row in usable_rows(table, builder):
        if all(map(row.texts, layout)):
            clusters.append([text for column in layout for text in row.texts(column)])
        else:
            builder.drop("rows that lack their sentences", table.where(row))
    return clusters


def _json_table(file: File) -> Table:
    """Any key counts as a known name."""
    return read_table(file, bool)


def _separator_layout(table: Table) -> tuple[str, ...]:
    return next((keys for keys in (_ITEM, _CLUSTER) if set(keys) <= set(table.columns)), ())
