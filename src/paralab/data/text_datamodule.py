"""The LightningDataModules. They yield text, and each module makes its own tensors."""

import os
import random
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import count
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch.distributed as dist
from pytorch_lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, IterableDataset

from paralab.config import require
from paralab.data.batching import by_length
from paralab.data.bitext import Lines
from paralab.data.dataset import Dataset
from paralab.data.pairs import HELD_OUT, Corpus, Pair, TextPair
from paralab.data.prepare import prepare
from paralab.data.splits import lent_to
from paralab.io import user_path
from paralab.text.words import split_words

BATCHES_SORTED_TOGETHER = 100

# Lightning's warning is about loaders with workers, and ours have none.
warnings.filterwarnings("ignore", "Your `IterableDataset` has `__len__` defined")


class TextBatch(NamedTuple):
    sources: list[str]
    targets: list[str]
    clusters: list[int]  # each pair's number in the training split, or -1
    references: list[list[str]]  # outside training, all the known paraphrases of each source
    seeds: list[int]  # each pair's own, for noise that `lengths` must know of
    sentences: list[str]  # beside each pair an unpaired one, if the module has asked for them
    seed: int = 0  # for any other noise that a module adds, so that a restart repeats it

    @classmethod
    def of(cls, pairs: Sequence[TextPair], seed: int = 0) -> Self:
        sources, targets, clusters, known, seeds, sentences = map(list, zip(*pairs, strict=True))
        return cls(sources, targets, clusters, list(map(list, known)), seeds, sentences, seed)

    @property
    def pairs(self) -> list[Pair]:
        """In lower-case words, as rules see them."""
        sides = map(split_words, self.sources), map(split_words, self.targets)
        return list(map(Pair, *sides, self.clusters))


class TextDataModule(LightningDataModule, ABC):
    """Turns pairs of texts into DataLoaders.

    A module may choose other pairs than the usual ones, by having the methods
    `training_pairs(data, rng)` and `validation_pairs(data)`, and measure them by `lengths`.
    """

    def __init__(self, batch_size: int, seed: int | None) -> None:
        super().__init__()
        require(batch_size >= 1, "batch_size must be at least 1")
        self.batch_size, self.seed = batch_size, seed
        self.epoch_batches: int | None = None  # for each process; else an epoch is one pass
        self._serving: Trainer | None = None  # Lightning's `trainer` stays on after a fit

    def setup(self, stage: str | None = None) -> None:
        self._serving = self.trainer
        # Before the callbacks' setup, in which some of them copy the module.
        if hasattr(self._module, "read_vocabularies"):
            self._module.prepare(self)

    def teardown(self, stage: str | None = None) -> None:
        self._serving = None

    def on_exception(self, exception: BaseException) -> None:
        self._serving = None

    @property
    def _module(self) -> Any:
        return self._serving and self._serving.lightning_module

    @property
    def base_seed(self) -> int:
        return int(os.environ.get("PL_GLOBAL_SEED", 0)) if self.seed is None else self.seed

    @abstractmethod
    def training_pairs(self, rng: random.Random) -> Sequence[TextPair]:
        """The pairs of one pass, shuffled."""

    @abstractmethod
    def validation_pairs(self) -> Sequence[TextPair]: ...

    @abstractmethod
    def test_pairs(self) -> Sequence[TextPair]: ...

    def lengths(self, pairs: Sequence[TextPair]) -> list[tuple[int, int]]:
        """Of each source and target, by which batches are made."""
        return [(len(split_words(p.source)), len(split_words(p.target))) for p in pairs]

    def train_dataloader(self) -> DataLoader[TextBatch]:
        # Or a module would begin with the very batches that the one before it began with.
        stage = getattr(self._module, "stage_name", "")
        draw = partial(
            Pass, self._chosen("training_pairs"), self._chosen("lengths"), self.batch_size
        )
        epochs = Epochs(draw, f"{self.base_seed} {stage}", self.epoch_batches, self._serving)
        return ResumableLoader(epochs, batch_size=None, collate_fn=_unchanged)

    def val_dataloader(self) -> DataLoader[TextBatch]:
        return self._loader(self._chosen("validation_pairs")())

    def test_dataloader(self) -> DataLoader[TextBatch]:
        return self._loader(self.test_pairs())

    def predict_dataloader(self) -> DataLoader[TextBatch]:
        return self.test_dataloader()

    def _loader(self, pairs: Sequence[TextPair]) -> DataLoader[TextBatch]:
        return DataLoader(HeldOut(pairs, self.batch_size), batch_size=None, collate_fn=_unchanged)

    def _chosen(self, name: str) -> Any:
        hook = getattr(self._module, name, None)
        return partial(hook, self) if hook else getattr(self, name)


class ParaphraseDataModule(TextDataModule):
    """Any corpus of paraphrases. One instance serves every module.

        data = ParaphraseDataModule("sample", batch_size=32)
        Trainer(max_epochs=1).fit(Generator(), data)

    Args:
        corpus: A name that `paralab prepare` knows, or a Dataset.
        raw: Your copy of the corpus. Without one it is downloaded, unless `folder` has it.
        folder: Where the prepared dataset is kept; else data/CORPUS.
        batch_size: Pairs in a batch, for each process.
        max_words: The longest sentence to train or validate on.
        seed: Of the batches and of their noise; else that of `seed_everything`, or 0.
        valid_items: The most items to validate on; else all.
        pairs_from: Another corpus, as a DataModule or a Dataset, whose pairs are trained and
            validated on. This one then gives only unpaired sentences, and the test.
    """

    def __init__(
        self,
        corpus: str | Dataset,
        raw: Path | str | None = None,
        folder: Path | str | None = None,
        batch_size: int = 64,
        max_words: int = 60,
        seed: int | None = None,
        valid_items: int | None = None,
        pairs_from: "ParaphraseDataModule | Dataset | None" = None,
    ) -> None:
        super().__init__(batch_size, seed)
        require(valid_items is None or valid_items >= 1, "valid_items must be at least 1")
        self.corpus, self.raw = corpus, raw
        self.max_words, self.valid_items = max_words, valid_items
        if isinstance(pairs_from, Dataset):
            pairs_from = ParaphraseDataModule(pairs_from)
        self.pairs_from = pairs_from
        self.folder = user_path(folder or f"data/{getattr(corpus, 'name', corpus)}")
        self._prepared, self._corpora = False, dict[tuple[str, bool], Corpus]()

    def prepare_data(self) -> None:
        if self.pairs_from:
            self.pairs_from.prepare_data()
        if isinstance(self.corpus, str) and not self._prepared:
            if self.raw or not self.folder.exists():
                prepare(self.corpus, self.raw, self.folder)
            self._prepared = True

    def setup(self, stage: str | None = None) -> None:
        for data in filter(None, (self, self.pairs_from)):
            data._prepared |= self.trainer is not None  # by its first process
        super().setup(stage)

    @cached_property
    def dataset(self) -> Dataset:
        self.prepare_data()
        return Dataset.load(self.folder) if isinstance(self.corpus, str) else self.corpus

    @cached_property
    def paired_dataset(self) -> Dataset:
        """The one whose pairs are learned from."""
        return lent_to(self.dataset, self.pairs_from.dataset) if self.pairs_from else self.dataset

    @property
    def label(self) -> str:
        """What a model of it is trained on."""
        lent = f" with the pairs of {self.paired_dataset.label}" if self.pairs_from else ""
        return self.dataset.label + lent

    def paired(self, split: str = "train") -> Corpus:
        """A split's clusters that have a pair of sentences within `max_words`."""
        return self._corpus(split, paired=True)

    def unpaired(self, split: str = "train") -> Corpus:
        """The first sentence of each of a split's clusters, if it is within `max_words`."""
        return self._corpus(split, paired=False)

    def _corpus(self, split: str, paired: bool) -> Corpus:
        if (split, paired) not in self._corpora:
            read = Corpus.of if paired else Corpus.unpaired
            dataset = self.paired_dataset if paired else self.dataset
            self._corpora[split, paired] = read(dataset, split, self.max_words)
        return self._corpora[split, paired]

    def training_pairs(self, rng: random.Random) -> list[TextPair]:
        return self.paired().as_text(self.paired().draw(rng))

    def with_sentences(self, pairs: Sequence[TextPair], rng: random.Random) -> list[TextPair]:
        """Each beside an unpaired training sentence, which a batch has among its `sentences`."""
        texts = list(self.unpaired().texts.values())
        return [pair._replace(sentence=rng.choice(texts)) for pair in pairs]

    def validation_pairs(self) -> list[TextPair]:
        valid = self.paired("valid")
        clusters = valid.clusters[: self.valid_items]
        return _items([[valid.texts[words] for words in cluster] for cluster in clusters])

    def test_pairs(self) -> list[TextPair]:
        return _items(self.dataset.test)


class _Published(ParaphraseDataModule):
    name: str

    def __init__(
        self, raw: Path | str | None = None, folder: Path | str | None = None, **options: Any
    ) -> None:
        super().__init__(self.name, raw, folder, **options)


class QuoraDataModule(_Published):
    """Quora Question Pairs, with the other arguments of ParaphraseDataModule."""

    name = "quora"


class WikiAnswersDataModule(_Published):
    """WikiAnswers (Paralex), with the other arguments of ParaphraseDataModule."""

    name = "wikianswers"


class MSCOCODataModule(_Published):
    """MSCOCO's captions, with the other arguments of ParaphraseDataModule."""

    name = "mscoco"


class TwitterDataModule(_Published):
    """The Twitter URL corpus, which needs `raw`, with the other arguments of its base."""

    name = "twitter"


class BitextDataModule(TextDataModule):
    """Sentences and their translations."""

    def __init__(
        self,
        train: Lines,
        valid: Lines,
        test: Lines = (),
        batch_size: int = 64,
        seed: int | None = None,
    ) -> None:
        super().__init__(batch_size, seed)
        self.train, self.valid, self.test = train, valid, test

    def training_pairs(self, rng: random.Random) -> list[TextPair]:
        return [TextPair(*line) for line in rng.sample(self.train, len(self.train))]

    def validation_pairs(self) -> list[TextPair]:
        return _items(self.valid)

    def test_pairs(self) -> list[TextPair]:
        return _items(self.test)


def _items(clusters: Sequence[Sequence[str]]) -> list[TextPair]:
    return [TextPair(first, rest[0], HELD_OUT, rest) for first, *rest in clusters if rest]


class Pass:
    """The batches of one pass, which need little padding.

    Measuring pairs can be slow, so a pool of them is sorted only when it is reached.
    """

    def __init__(self, draw: Any, measure: Any, batch_size: int, rng: random.Random) -> None:
        self.pairs, self.measure, self.batch_size = draw(rng), measure, batch_size
        self.seed, self._latest = rng.random(), (-1, list[list[TextPair]]())

    def __len__(self) -> int:
        return ceil(len(self.pairs) / self.batch_size)

    def __getitem__(self, number: int) -> list[TextPair]:
        pool, place = divmod(number, BATCHES_SORTED_TOGETHER)
        if pool != self._latest[0]:
            self._latest = pool, self._sorted(pool)
        return self._latest[1][place]

    def _sorted(self, pool: int) -> list[list[TextPair]]:
        rng, size = random.Random(f"{self.seed} {pool}"), self.batch_size * BATCHES_SORTED_TOGETHER
        drawn = self.pairs[pool * size : (pool + 1) * size]
        pairs = [pair._replace(seed=rng.getrandbits(63)) for pair in drawn]
        lengths = [(source // 2, target) for source, target in self.measure(pairs)]
        batches = [[pairs[i] for i in rows] for rows in by_length(lengths, self.batch_size)]
        return rng.sample(batches, len(batches))


class Epochs(IterableDataset[TextBatch]):
    """Passes over pairs that are drawn afresh each time, and divided between the processes.

    A batch follows from its number alone. That number is the Trainer's, so a restart in the
    middle of an epoch neither repeats a batch nor skips one.
    """

    def __init__(
        self,
        draw: Callable[[random.Random], Pass],
        seed: str,
        length: int | None,
        trainer: Trainer | None,
    ) -> None:
        self.draw, self.seed, self.trainer = draw, seed, trainer
        self._length, self._begun, self._latest = length, count(), (0, self._pass(0))
        self._batches_in_all = len(self._latest[1])

    @property
    def _process(self) -> tuple[int, int]:
        """Its rank, and how many there are. They may start after this loader was made."""
        if self.trainer:
            return self.trainer.global_rank, self.trainer.world_size
        return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)

    @property
    def _in_a_pass(self) -> int:
        return ceil(self._batches_in_all / self._process[1])

    def __len__(self) -> int:
        return self._length or self._in_a_pass

    def __iter__(self) -> Iterator[TextBatch]:
        epoch, done = next(self._begun), 0
        if self.trainer and self.trainer.training:
            epoch = 0 if getattr(self.trainer, "overfit_batches", 0) else self.trainer.current_epoch
            done = self.trainer.fit_loop.epoch_loop.batch_idx + 1
        yield from map(self._batch, range(epoch * len(self) + done, (epoch + 1) * len(self)))

    def _batch(self, number: int) -> TextBatch:
        current, place = divmod(number, self._in_a_pass)
        if current != self._latest[0]:
            self._latest = current, self._pass(current)
        batches, (rank, processes) = self._latest[1], self._process
        seed = random.Random(f"{self.seed} {rank} {number}").getrandbits(63)
        # Every process needs as many batches as the others, so the last ones may be repeats.
        return TextBatch.of(batches[(place * processes + rank) % len(batches)], seed)

    def _pass(self, number: int) -> Pass:
        return self.draw(random.Random(f"{self.seed} {number}"))


class HeldOut(IterableDataset[TextBatch]):
    """Each process gets all the items. Lightning's sampler would pad their shares with repeats."""

    def __init__(self, pairs: Sequence[TextPair], batch_size: int) -> None:
        pairs = [pair._replace(seed=number) for number, pair in enumerate(pairs)]
        starts = range(0, len(pairs), batch_size)
        self.batches = [TextBatch.of(pairs[at : at + batch_size], seed=at) for at in starts]

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[TextBatch]:
        return iter(self.batches)


class ResumableLoader(DataLoader[TextBatch]):
    """Lightning takes a loader for resumable if it has a state. All of ours is the Trainer's."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


def _unchanged(batch: Any) -> Any:
    return batch
