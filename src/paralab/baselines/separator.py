"""SEPARATOR by itself, and the autoencoder, VAE and VQ-VAE, which are settings of its network."""

from paralab.baselines.closing import close
from paralab.baselines.settings import SeparatorBaseline
from paralab.data.dataset import Dataset
from paralab.inference.generator import ExemplarGenerator, GeneratorParaphraser
from paralab.inference.settings import GeneratorDecodingSettings
from paralab.model_folder import ModelFolder
from paralab.models.transformer import NetworkSettings
from paralab.ruler.separator import train_separator
from paralab.training.generator import Lessons
from paralab.training.report import start
from paralab.training.run import Run


def load(folder: ModelFolder) -> GeneratorParaphraser:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    generator = ExemplarGenerator.load(folder, words, size)
    return GeneratorParaphraser(
        words, size, generator, decoding=folder.read_decoding(GeneratorDecodingSettings)
    )


def train(settings: SeparatorBaseline, dataset: Dataset, run: Run) -> str | None:
    size = settings.network
    lessons = Lessons.of(dataset, size, run)
    start(run.method, settings.report_protocol, dataset, run)
    with run.clock.timing(run.method):
        module = train_separator(run.method, lessons, size, settings.separator, settings.stage)
    model = GeneratorParaphraser(
        lessons.vocabulary, size, module.generator, decoding=settings.decoding
    )
    return close(settings, dataset, run, model.write_to, load)
