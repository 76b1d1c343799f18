"""The LightningModule that trains a generator."""

import logging
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from paralab.config import StageSettings
from paralab.data.dataset import Dataset
from paralab.data.pairs import HELD_OUT, Corpus, Pair
from paralab.data.text_datamodule import PairDataModule, Pairs
from paralab.inference.generator import Prompt, TextGenerator
from paralab.inference.settings import SearchSettings
from paralab.models.transformer import NetworkSettings
from paralab.models.vocabulary import Example, WordVocabulary
from paralab.text.sentence import Sentence
from paralab.text.words import Words, split_words
from paralab.training.distributed import is_main_process
from paralab.training.module import Seq2Seq, collate
from paralab.training.run import Run
from paralab.training.tracking import Table
from paralab.training.trainer import SAMPLES, fit

log = logging.getLogger(__name__)


# The rule evaluator comes back to the same pairs with other drafts.
_sentence = lru_cache(maxsize=20_000)(Sentence)


class GeneratorModule(Seq2Seq):
    def __init__(
        self, generator: TextGenerator, texts: Mapping[Words, str], stage: StageSettings
    ) -> None:
        """`texts` has the sentences as they were written."""
        super().__init__(generator.network, stage)
        self.generator, self._text = generator, texts.get

    def encode(self, source: Words, draft: Words, target: Words) -> Example:
        return self.generator.example(Prompt(self.sentence(source), draft), self.sentence(target))

    def samples(self, sources: Sequence[Words]) -> Table:
        """Its likeliest output for each, other than a copy if it has one."""
        prompts = [Prompt(self.sentence(words), words) for words in sources]
        found = self.generator.write(prompts, SearchSettings(width=3), seed=0)
        rows = []
        for prompt, own in zip(prompts, found, strict=True):
            texts = sorted((c.text for c in own), key=lambda t: split_words(t) == prompt.draft)
            rows.append({"source": prompt.source.text, "output": next(iter(texts), "")})
        return rows

    def sentence(self, words: Words) -> Sentence:
        return _sentence(self._text(words) or " ".join(words))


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
        module: GeneratorModule,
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
