"""SEPARATOR by itself, and the autoencoder, VAE and VQ-VAE, which are settings of its network."""

from dataclasses import asdict, dataclass, field

from paralab.config import StageSettings
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.generator import ExemplarGenerator, GeneratorParaphraser
from paralab.inference.settings import GeneratorDecodingSettings
from paralab.model_folder import ModelFolder
from paralab.models.separator import SeparatorSettings
from paralab.models.transformer import NetworkSettings
from paralab.ruler.pipeline import fit_separator
from paralab.ruler.separator import Separator
from paralab.training.generator import GeneratorBaselineSettings
from paralab.training.report import finish
from paralab.training.run import Run


@dataclass
class Settings(GeneratorBaselineSettings):
    """SEPARATOR.

    Args:
        separator: Its bottleneck.
    """

    stage: StageSettings = field(default_factory=lambda: StageSettings(1500, learning_rate=2e-3))
    separator: SeparatorSettings = field(default_factory=SeparatorSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.separator.quantised_width(self.network)


@dataclass
class AutoencoderSettings(Settings):
    """SEPARATOR's network with no exemplar and no bottleneck but its one vector."""

    separator: SeparatorSettings = field(default_factory=lambda: SeparatorSettings("none"))


@dataclass
class VaeSettings(Settings):
    """SEPARATOR's network with no exemplar, and a Gaussian vector."""

    separator: SeparatorSettings = field(default_factory=lambda: SeparatorSettings("gaussian"))


@dataclass
class VqVaeSettings(Settings):
    """SEPARATOR's network with no exemplar, and a quantised vector."""

    separator: SeparatorSettings = field(
        default_factory=lambda: SeparatorSettings("quantised", groups=16)
    )


def load(folder: ModelFolder) -> GeneratorParaphraser:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    generator = ExemplarGenerator.load(folder, words, size)
    return GeneratorParaphraser(
        words, size, generator, decoding=folder.read_decoding(GeneratorDecodingSettings)
    )


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = Separator(None, asdict(settings.separator), **settings.arguments)
    module = fit_separator(module, data, run, settings.stage, run.method)
    words, size, generator = module.vocabulary, settings.network, module.generator
    return finish(
        GeneratorParaphraser(words, size, generator, decoding=settings.decoding), data, run
    )
