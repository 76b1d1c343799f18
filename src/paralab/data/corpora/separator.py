"""Hosking and Lapata's splits of Quora and Paralex, which RULER's tables use, kept as they are."""

from collections.abc import Sequence

from paralab.data.builder import Builder
from paralab.data.clusters import Cluster
from paralab.data.corpora.rows import usable_rows
from paralab.data.dataset import Dataset
from paralab.data.files.file import File
from paralab.data.files.table import Table, read_table
from paralab.errors import ParalabError

FILES = r"(train|dev|test)\.jsonl"

_SPLITS = {"train": "train.jsonl", "valid": "dev.jsonl", "test": "test.jsonl"}
_CLUSTER, _ITEM = ("qs",), ("seminput", "paras")


def are_splits(files: Sequence[File]) -> bool:
    return any(file.name in _SPLITS.values() and _layout(_table(file)) for file in files)


def build(corpus: str, files: Sequence[File], max_clusters: int | None) -> Dataset:
    builder = Builder(f"{corpus}-separator", max_clusters=max_clusters)
    for split, name in _SPLITS.items():
        table = _choose([_table(file) for file in files if file.name == name], split)
        cap = max_clusters if split == "train" else None
        builder.given[split] = _clusters(table, builder)[:cap]
    return builder.build()


def _choose(tables: list[Table], split: str) -> Table:
    """Their archives hold each split in several forms. Scoring takes items, training clusters."""
    for layout in (_CLUSTER, _ITEM) if split == "train" else (_ITEM, _CLUSTER):
        match [table for table in tables if _layout(table) == layout]:
            case [table]:
                return table
            case [first, second, *_]:
                raise ParalabError(
                    f"Both {first.file} and {second.file} could be the {split} split. Put the "
                    "three files that you want in a folder, and give --raw that folder."
                )
    raise ParalabError(
        f'Found no {_SPLITS[split]} with "qs", or with "sem_input" and "paras". Give --raw the '
        "folder or archive that holds train.jsonl, dev.jsonl and test.jsonl."
    )


def _clusters(table: Table, builder: Builder) -> list[Cluster]:
    layout, clusters = _layout(table), []
    for row in usable_rows(table, builder):
        if all(map(row.texts, layout)):
            clusters.append([text for column in layout for text in row.texts(column)])
        else:
            builder.drop("rows that lack their sentences", table.where(row))
    return clusters


def _table(file: File) -> Table:
    return read_table(file, bool)


def _layout(table: Table) -> tuple[str, ...]:
    return next((keys for keys in (_ITEM, _CLUSTER) if set(keys) <= set(table.columns)), ())
