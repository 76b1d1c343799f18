"""Any corpus as a LightningDataModule of plain text, for a model of your own."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paralab.data.corpus import Corpus, Pair
from paralab.data.datamodule import Batches, PairDataModule
from paralab.data.dataset import Dataset
from paralab.data.prepare import prepare


class TextBatch(NamedTuple):
    sources: list[str]
    targets: list[str]


class TestBatch(NamedTuple):
    sources: list[str]
    references: list[list[str]]


class ParaphraseDataModule(PairDataModule):
    """The pairs that paralab's own methods draw, before they are turned into tokens.

    Training batches never run out, so give the Trainer `max_steps`.
    """

    def __init__(
        self,
        corpus: str,
        raw: Path | str | None = None,
        folder: Path | str | None = None,
        batch_size: int = 64,
        max_words: int = 60,
        seed: int = 0,
    ) -> None:
        """`corpus` is prepared from `raw` into `folder`, data/CORPUS by default, if need be."""
        super().__init__(Corpus([], max_words), [], self._collate, batch_size, seed)
        self.corpus, self.raw, self.max_words = corpus, raw, max_words
        self.folder = Path(folder or f"data/{corpus}").expanduser()

    def prepare_data(self) -> None:
        if self.raw or not self.folder.exists():
            prepare(self.corpus, self.raw, self.folder)

    def setup(self, stage: str | None = None) -> None:
        self.dataset = Dataset.load(self.folder)
        train, valid = (Corpus.of(self.dataset, s, self.max_words) for s in ("train", "valid"))
        self.train, self.valid, self._texts = train, valid.held_out(), train.texts | valid.texts

    def test_dataloader(self) -> Any:
        test, size = [cluster for cluster in self.dataset.test if len(cluster) > 1], self.batch_size
        batches = (test[start : start + size] for start in range(0, len(test), size))
        return Batches([TestBatch([c[0] for c in own], [c[1:] for c in own]) for own in batches])

    def _collate(self, pairs: Sequence[Pair], rng: random.Random) -> TextBatch:
        texts = self._texts
        return TextBatch([texts[p.source] for p in pairs], [texts[p.target] for p in pairs])
