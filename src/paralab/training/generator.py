"""The LightningModule of any generator that learns from pairs of paraphrases."""

import logging
import random
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from paralab.config import StageSettings, build_settings
from paralab.data.dataset import Dataset
from paralab.data.pairs import Pair
from paralab.data.prepare import open_dataset
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.errors import ParalabError
from paralab.inference.generator import GeneratorParaphraser, Prompt, TextGenerator
from paralab.inference.settings import GeneratorDecodingSettings
from paralab.io import user_path
from paralab.model_folder import CARD, ModelFolder
from paralab.models.devices import best_device
from paralab.models.transformer import NetworkSettings
from paralab.models.vocabulary import WordVocabulary
from paralab.text.sentence import Sentence
from paralab.training.distributed import is_main_process
from paralab.training.module import ParaphraseModule, Vocabularies
from paralab.training.settings import BaselineSettings

log = logging.getLogger(__name__)

FEW_CLUSTERS = 1000


class GeneratorModule(ParaphraseModule):
    """Learns to write each pair's target from its source. A subclass says with which network.

    Args:
        network: Changes to the settings of that name, as in {"width": 256}.
        decoding: Changes to how the trained model writes, as in {"search.width": 16}.
        options: `learning_rate` and `weight_decay`.
    """

    generator: TextGenerator
    decoding_settings: type[GeneratorDecodingSettings] = GeneratorDecodingSettings
    architecture: tuple[str, ...] = ()  # a subclass's arguments that `load` needs again

    def __init__(
        self,
        network: Mapping[str, Any] | None = None,
        decoding: Mapping[str, Any] | None = None,
        **options: float,
    ) -> None:
        super().__init__(**options)
        self.save_hyperparameters(ignore=["rules", "start_from"])  # a subclass's too
        self.size = build_settings(NetworkSettings, network or {})
        self.decoding = build_settings(self.decoding_settings, decoding or {})

    def __init_subclass__(cls) -> None:
        """The `load` of its parent's method could not make another network."""
        super().__init_subclass__()
        if "build_generator" in vars(cls) and "method" not in vars(cls):
            cls.method = ""

    @abstractmethod
    def build_generator(self, vocabulary: WordVocabulary) -> TextGenerator:
        """An untrained network, with the way between its tokens and text."""

    def prompt(self, source: Sentence, target: Sentence, pair: Pair, rng: random.Random) -> Prompt:
        """What the generator reads. Only in training may that depend on the target."""
        return Prompt.plain(source)

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        train, dataset, size = data.paired("train"), data.paired_dataset, self.size
        data.paired("valid")  # any fault of its shows before training
        if train.too_long and is_main_process():
            log.info("Leaving out %d sentences longer than --network.max_words", train.too_long)
        is_few = len(train.clusters) < FEW_CLUSTERS and dataset.name.split("-")[0] != "sample"
        if is_few and is_main_process():
            log.warning(
                "%s has only %d clusters to train on, and the recipes are made for thousands. "
                "Fewer steps will do, and the model `general` needs no training at all.",
                dataset.label,
                len(train.clusters),
            )
        return {"words": WordVocabulary.of(train, size.vocabulary, size.min_clusters).spellings}

    def build(self, vocabularies: Vocabularies) -> None:
        self.vocabulary = WordVocabulary(vocabularies["words"])
        self.generator = self.build_generator(self.vocabulary)
        self.network = self.generator.network

    def encode(self, batch: TextBatch, rng: random.Random | None = None) -> list[Any]:
        examples, sides = [], (map(Sentence, batch.sources), map(Sentence, batch.targets))
        for source, target, cluster, seed in zip(*sides, batch.clusters, batch.seeds, strict=True):
            pair = Pair(source.words, target.words, cluster)
            prompt = self.prompt(source, target, pair, random.Random(seed))
            examples.append(self.generator.example(prompt, target))
        return examples

    def paraphraser(self) -> GeneratorParaphraser:
        architecture = {name: self.hparams[name] for name in self.architecture}
        if others := {k: v for k, v in (self.vocabularies or {}).items() if k != "words"}:
            architecture["vocabularies"] = others
        return GeneratorParaphraser(
            self.vocabulary,
            self.size,
            self.generator,
            architecture=architecture,
            decoding=self.decoding,
        )

    @classmethod
    def load(cls, folder: ModelFolder) -> GeneratorParaphraser:
        """The model in a folder that `save` wrote."""
        with folder.reading(CARD):
            module = cls(**{name: folder.settings[name] for name in ("network", *cls.architecture)})
        module.decoding = folder.read_decoding(cls.decoding_settings)
        words = folder.read_vocabulary().spellings
        # The caller's random numbers are left alone.
        with torch.random.fork_rng(devices=[]), folder.reading(CARD):
            module.build({"words": words} | folder.settings.get("vocabularies", {}))
        folder.read_weights(module.network)
        return module.to(best_device()).eval().paraphraser()


@dataclass
class GeneratorBaselineSettings(BaselineSettings):
    """A network that learns from pairs.

    Args:
        pairs_from: Another prepared folder or file, whose pairs it learns from. --data then gives
            only unpaired sentences, which mtl and dnpg adapt to, and the items that are scored.
        network: Its size.
        stage: Its training.
        decoding: How the trained model writes.
    """

    pairs_from: str | None = None
    network: NetworkSettings = field(default_factory=NetworkSettings)
    stage: StageSettings = field(default_factory=StageSettings)
    decoding: GeneratorDecodingSettings = field(default_factory=GeneratorDecodingSettings)

    def other_pairs(self, dataset: Dataset) -> Dataset | None:
        if self.pairs_from is not None:
            return open_dataset(user_path(self.pairs_from))
        if all(len(cluster) < 2 for cluster in dataset.train):
            raise ParalabError(
                f"The train split of {dataset.label} has no pair of paraphrases. Take them from "
                "another corpus with --pairs_from, or train set2seq, which needs none."
            )
        return None

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of a GeneratorModule."""
        return {
            "network": asdict(self.network),
            "decoding": asdict(self.decoding),
        } | self.stage.rates
