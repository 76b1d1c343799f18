"""A Transformer, with or without a copy gate. DiPS is the same network, searched another way."""

from dataclasses import dataclass, field
from typing import Any

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.generator import PlainGenerator
from paralab.inference.settings import GeneratorDecodingSettings, SearchSettings
from paralab.models.transformer import CopyTransformer
from paralab.models.vocabulary import WordVocabulary
from paralab.training.generator import GeneratorBaselineSettings, GeneratorModule
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit


@dataclass
class Settings(GeneratorBaselineSettings):
    """A Transformer.

    Args:
        copying: Give it a copy gate. Without one, it cannot write a word outside its vocabulary.
    """

    copying: bool = True


@dataclass
class DipsDecodingSettings(GeneratorDecodingSettings):
    """How the trained model writes."""

    search: SearchSettings = field(default_factory=lambda: SearchSettings("dips", 8))
    beam: int = 0


@dataclass
class DipsSettings(Settings):
    """A Transformer that decodes by DiPS."""

    decoding: DipsDecodingSettings = field(default_factory=DipsDecodingSettings)


class Transformer(GeneratorModule):
    method, architecture = "transformer", ("copying",)

    def __init__(self, copying: bool = True, **options: Any) -> None:
        super().__init__(**options)
        self.copying = copying

    def build_generator(self, vocabulary: WordVocabulary) -> PlainGenerator:
        network = CopyTransformer(len(vocabulary), self.size, copying=self.copying)
        return PlainGenerator(network, vocabulary)


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = Transformer(settings.copying, **settings.arguments)
    fit(module, data, run, settings.stage)
    return finish(module.paraphraser(), data, run)


load = Transformer.load
