"""A dataset's pairs, ready to train generators on."""

import logging
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from paralab.data.corpus import HELD_OUT, Corpus, Pair
from paralab.data.datamodule import Example, PairDataModule, Pairs
from paralab.data.dataset import Dataset
from paralab.data.words import Words
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import WordVocabulary
from paralab.training.callbacks import SAMPLES
from paralab.training.distributed import is_main_process
from paralab.training.module import Seq2Seq, collate
from paralab.training.run import Run
from paralab.training.trainer import fit
from paralab.writers.module import WriterModule

log = logging.getLogger(__name__)

FEW_CLUSTERS = 1000

Encode = Callable[[Pair, random.Random], Example]
# The draft that a model in use makes of its input.
Drafter = Callable[[Words], Words]


def no_draft(source: Words) -> Words:
    return source


@dataclass
class Lessons:
    run: Run
    vocabulary: WordVocabulary
    train: Corpus
    valid: Corpus

    @classmethod
    def of(cls, dataset: Dataset, size: NetworkSettings, run: Run) -> Self:
        train, valid = (Corpus.of(dataset, split, size.max_words) for split in ("train", "valid"))
        if train.too_long and is_main_process():
            log.info("Leaving out %d sentences longer than --network.max_words", train.too_long)
        if len(train.clusters) < FEW_CLUSTERS and not dataset.synthetic and is_main_process():
            log.warning(
                "%s has only %d clusters to train on, and the recipes are made for thousands. "
                "Fewer steps will do, and the model `roundtrip` needs no training at all.",
                dataset.label,
                len(train.clusters),
            )
        return cls(run, WordVocabulary.of(train, size.vocabulary, size.min_clusters), train, valid)

    @property
    def texts(self) -> dict[Words, str]:
        return self.valid.texts | self.train.texts

    @property
    def watched(self) -> list[Pair]:
        return self.valid.held_out(self.run.settings.valid_items)

    def teach(
        self,
        name: str,
        module: WriterModule,
        encode: Encode | None = None,
        pairs: Pairs | None = None,
        drafter: Drafter = no_draft,
    ) -> None:
        """Fit a generator. By default it learns from the training pairs, as it is used.

        `encode` may consult a pair's target, so validation takes the `drafter` instead.
        """

        def example(pair: Pair, rng: random.Random) -> Example:
            if encode and pair.cluster != HELD_OUT:
                return encode(pair, rng)
            return module.encode(pair.source, drafter(pair.source), pair.target)

        shown = [pair.source for pair in self.watched[:SAMPLES]]
        tables = {"samples": lambda: module.samples(shown)}
        fit(name, module, self.data(name, module, example, pairs), self.run, tables=tables)

    def data(
        self, name: str, module: Seq2Seq, encode: Encode, pairs: Pairs | None = None
    ) -> PairDataModule:
        # A seed of its own, or a stage would begin with the very batches that the last began with.
        seed, size = f"{self.run.settings.seed} {name}", module.stage.batch_size
        return PairDataModule(pairs or self.train, self.watched, collate, size, seed, encode=encode)
