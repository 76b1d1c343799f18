"""Any corpus as a LightningDataModule of plain text, for a model of your own."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from pytorch_lightning import LightningDataModule

from paralab.data.dataset import Dataset
from paralab.data.pairs import Corpus, Pair
from paralab.data.prepare import prepare
from paralab.errors import ParalabError
from paralab.models.vocabulary import Example


class Pairs(Protocol):
    def draw(self, rng: random.Random) -> Sequence[Any]:
        """The pairs of one pass, shuffled."""


@dataclass
class Shuffled:
    """The same pairs on every pass."""

    examples: list[Example]

    def draw(self, rng: random.Random) -> list[Example]:
        return rng.sample(self.examples, len(self.examples))


# A method's way from pairs to tensors. Any noise comes from the generator that it is handed.
Collate = Callable[[Sequence[Any], random.Random], Any]

BATCHES_SORTED_TOGETHER = 100


def length_sorted(pairs: Sequence[Any], batch_size: int) -> list[list[Any]]:
    """Batches whose sources, and then targets, are alike in length, so little is padding."""
    ordered = sorted(pairs, key=lambda pair: (len(pair.source) // 3, len(pair.target)))
    return [ordered[i : i + batch_size] for i in range(0, len(ordered), batch_size)]


class PairDataModule(LightningDataModule):
    """An endless stream of training pairs, drawn afresh on each pass, and fixed validation pairs.

    Each process draws a stream of its own. All of them validate on the whole set, which keeps
    scores free of the repeats that Lightning's sampler would pad it with.
    """

    def __init__(
        self,
        train: Pairs,
        valid: Sequence[Any],
        collate: Collate,
        batch_size: int,
        seed: int | str,
        prefer: Callable[[Any], bool] = lambda pair: True,
        encode: Callable[[Any, random.Random], Any] = lambda pair, rng: pair,
    ) -> None:
        """Training keeps to the pairs that it is told to `prefer`, if there are any.

        `encode` comes before the sorting into batches, for pairs whose length it changes.
        """
        super().__init__()
        self.train, self.valid, self.collate = train, valid, collate
        self.batch_size, self.seed, self.prefer, self.encode = batch_size, seed, prefer, encode
        self.skipped = 0  # batches that were trained on before a restart

    def train_dataloader(self) -> Iterator[Any]:
        return islice(self._stream(), self.skipped, None)

    def val_dataloader(self) -> Any:
        rng = random.Random(self.seed)
        return Batches([self.collate(b, rng) for b in self._batches(self.valid, rng)])

    def _stream(self) -> Iterator[Any]:
        rank = self.trainer.global_rank if self.trainer else 0
        rng = random.Random(f"{self.seed} {rank}")
        pool = self.batch_size * BATCHES_SORTED_TOGETHER
        while True:
            if not (pairs := self.train.draw(rng)):
                raise ParalabError("There is nothing to train on. Call prepare_data() and setup().")
            pairs = list(filter(self.prefer, pairs)) or pairs
            for start in range(0, len(pairs), pool):
                batches = self._batches(pairs[start : start + pool], rng)
                rng.shuffle(batches)
                yield from (self.collate(batch, rng) for batch in batches)

    def _batches(self, pairs: Sequence[Any], rng: random.Random) -> list[list[Any]]:
        return length_sorted([self.encode(pair, rng) for pair in pairs], self.batch_size)


class Batches:
    """Ready batches. Lightning would take a plain list for several loaders."""

    def __init__(self, batches: list[Any]) -> None:
        self.batches = batches

    def __iter__(self) -> Iterator[Any]:
        return iter(self.batches)

    def __len__(self) -> int:
        return len(self.batches)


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
