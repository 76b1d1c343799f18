"""A Transformer, with or without a copy gate. DiPS is the same network, searched another way."""

from paralab.baselines.closing import close
from paralab.baselines.settings import DipsDecodingSettings, TransformerSettings
from paralab.data.dataset import Dataset
from paralab.inference.generator import GeneratorParaphraser, PlainGenerator
from paralab.inference.settings import GeneratorDecodingSettings
from paralab.model_folder import CARD, ModelFolder
from paralab.models.transformer import CopyTransformer, NetworkSettings
from paralab.training.generator import GeneratorModule, Lessons
from paralab.training.report import start
from paralab.training.run import Run


def load(folder: ModelFolder) -> GeneratorParaphraser:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    kind = DipsDecodingSettings if folder.method == "dips" else GeneratorDecodingSettings
    with folder.reading(CARD):
        copying = bool(folder.settings["copying"])
    network = folder.read_network(lambda: CopyTransformer(len(words), size, copying=copying))
    generator = PlainGenerator(network, words)
    return GeneratorParaphraser(words, size, generator, decoding=folder.read_decoding(kind))


def train(settings: TransformerSettings, dataset: Dataset, run: Run) -> str | None:
    size = settings.network
    lessons = Lessons.of(dataset, size, run)
    start("a Transformer", settings.report_protocol, dataset, run)
    words = lessons.vocabulary
    generator = PlainGenerator(CopyTransformer(len(words), size, copying=settings.copying), words)
    with run.clock.timing("transformer"):
        lessons.teach("transformer", GeneratorModule(generator, lessons.texts, settings.stage))

    def write(folder: ModelFolder) -> None:
        GeneratorParaphraser(words, size, generator, decoding=settings.decoding).write_to(folder)
        folder.settings["copying"] = settings.copying

    return close(settings, dataset, run, write, load)
