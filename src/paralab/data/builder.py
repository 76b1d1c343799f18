"""What every corpus's reader fills: it counts what is dropped, and makes the dataset."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from paralab.data.clusters import GIANT, Cluster, Clusters, Joiner
from paralab.data.dataset import Dataset
from paralab.data.files.file import File, sha256
from paralab.data.files.table import Row, Table
from paralab.data.splits import clear_of, split_clusters, without_leaks
from paralab.errors import ParalabError
from paralab.text.words import alphanumeric_key

log = logging.getLogger(__name__)

Item = TypeVar("Item")

EMPTY, TOO_WIDE = "empty rows", "rows that do not fit the columns"


class Builder:
    """The paraphrases of one corpus as they are read, and then as a dataset."""

    def __init__(self, name: str, seed: int = 0, max_clusters: int | None = None) -> None:
        if max_clusters is not None and max_clusters < 3:
            raise ParalabError(f"--max-clusters must be at least 3, not {max_clusters}.")
        self.name, self.seed, self.max_clusters = name, seed, max_clusters
        self.pool = Joiner()  # what the seed will split
        self.published_test = Joiner()  # a publisher's, which the rest must keep clear of
        self.given: dict[str, list[Cluster]] = {}  # splits to keep as they are
        self.dropped: Counter[str] = Counter()
        self._sources: dict[str, str] = {}
        self._read: set[Path] = set()
        self._notes: list[str] = []
        self._stopped = False

    @property
    def is_full(self) -> bool:
        """Asked where there is more to read."""
        self._stopped |= self.max_clusters is not None and len(self.pool) >= self.max_clusters
        return self._stopped

    def reading(self, file: File, records: Iterable[Item], cap: bool = True) -> Iterator[Item]:
        """`records`, with a progress bar, until the pool is full."""
        if cap and self.is_full:
            return
        if file.path not in self._read and file.path.is_file():
            parts = file.path.parts  # as few of the last as tell it from the others
            names = ("/".join(parts[-count:]) for count in range(1, len(parts) + 1))
            name = next((name for name in names if name not in self._sources), f"./{file.path}")
            self._sources[name] = sha256(file.path)
            self._read.add(file.path)
        for record in tqdm(records, file.name, unit=" rows", delay=2, disable=None):
            if cap and self.is_full:
                return
            yield record

    def drop(self, reason: str, where: str | None = None) -> None:
        """Count a row. The first place of a fault that the user could mend is logged."""
        self.dropped[reason] += 1
        if where and self.dropped[reason] == 1:
            log.warning("%s: dropping this and any other %s.", where, reason)

    def add(self, texts: Sequence[str], joiner: Joiner | None = None) -> None:
        """Paraphrases of one another."""
        kept = [text for text in texts if alphanumeric_key(text)]
        if len(kept) < 2:
            self.drop("rows with fewer than two sentences")
        else:
            (self.pool if joiner is None else joiner).add(kept)

    def add_sentence(self, text: str) -> None:
        """A row that is one unpaired sentence."""
        if not alphanumeric_key(text):
            self.drop("rows with no words" if text else EMPTY)
        elif not self.pool.add_unpaired(text):
            self.drop("repeated sentences")

    def add_unrelated(self, texts: Sequence[str]) -> None:
        """Sentences that are not paraphrases. They still teach set2seq the language."""
        self.drop("pairs that are not paraphrases, whose sentences are kept unpaired")
        for text in filter(alphanumeric_key, texts):
            self.pool.add_unpaired(text)

    def build(self, needs_pairs: bool = True) -> Dataset:
        pool, given = self._finish(self.pool), dict(self.given)
        has_published_test = len(self.published_test) > 0
        if has_published_test:
            published = self._finish(self.published_test)
            given["test"] = _shuffled(published.whole + published.pieces, self.seed)
        paired = bool(pool.whole or pool.pieces)
        if not (paired or "train" in given or (pool.unpaired and not needs_pairs)):
            found = ", ".join(f"{count:,} {why}" for why, count in (+self.dropped).items())
            raise ParalabError(
                f"Found no paraphrases to train on in {', '.join(self._sources)}, but "
                f"{found or 'no rows'}. Check the file and its columns."
            )
        train, valid, test = self._deal(pool, paired, given)
        if self._stopped:
            self._notes.append(f"reading stopped at {self.max_clusters:,} clusters")
        dropped = dict(sorted((+self.dropped).items()))
        dataset = Dataset(
            self.name, False, train, valid, test, self.seed, self._sources, dropped, self._notes
        )
        return without_leaks(dataset) if has_published_test else dataset

    def _deal(
        self, pool: Clusters, paired: bool, given: dict[str, list[Cluster]]
    ) -> tuple[list[Cluster], list[Cluster], list[Cluster]]:
        clusters, unpaired = (pool.whole, pool.unpaired) if paired else (pool.unpaired, [])
        if given.keys() >= {"valid", "test"}:
            train = given.get("train") or _shuffled(clusters + pool.pieces, self.seed)
            return train + unpaired, given["valid"], given["test"]
        train, valid, test = split_clusters(clusters, self.seed, last=pool.pieces)
        train += (valid if "valid" in given else []) + (test if "test" in given else [])
        dealt = ([] if "valid" in given else valid) + ([] if "test" in given else test)
        clear = clear_of(dealt, unpaired)
        self.dropped["unpaired sentences too like a held-out one"] += len(unpaired) - len(clear)
        return train + clear, given.get("valid", valid), given.get("test", test)

    def _finish(self, joiner: Joiner) -> Clusters:
        clusters = joiner.finish()
        self.dropped["clusters with only one distinct sentence"] += clusters.lone
        if giants := clusters.giants:
            self._notes.append(
                f"pairs chained into {len(giants):,} cluster(s) of over {GIANT} sentences, the "
                f"largest of {giants[-1]:,}; these were cut into {len(clusters.pieces):,} "
                "clusters, each of sentences paired with one centre, and held out last"
            )
        return clusters


def usable_rows(table: Table, builder: Builder, cap: bool = True) -> Iterator[Row]:
    """The rows that are filled, fit the columns and are no header. The others are counted."""
    above = table.top[: -1 if table.has_header else None]
    builder.dropped["lines above the header"] += sum(any(record.cells) for record in above)
    for row in builder.reading(table.file, table.rows, cap):
        if row.misfit:
            builder.drop(TOO_WIDE, table.where(row))
        elif row.is_empty:
            builder.drop(EMPTY)
        elif table.repeats_header(row):
            builder.drop("repeated headers")
        else:
            yield row


def _shuffled(clusters: list[Cluster], seed: int) -> list[Cluster]:
    rng = random.Random(seed)
    return [rng.sample(cluster, len(cluster)) for cluster in rng.sample(clusters, len(clusters))]
