"""The LightningDataModule that every method trains from."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol

from pytorch_lightning import LightningDataModule

from paralab.errors import ParalabError


class Example(NamedTuple):
    """A pair that is already in token ids. Any other with a `source` and a `target` serves too."""

    source: Sequence[int]
    target: Sequence[int]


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
