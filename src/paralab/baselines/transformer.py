"""A Transformer, with or without a copy gate. DiPS is the same network, searched another way."""

from paralab.baselines.closing import close
from paralab.baselines.settings import DipsDecodingSettings, TransformerSettings
from paralab.data.dataset import Dataset
from paralab.nets.copy_transformer import CopyTransformer
from paralab.nets.settings import NetworkSettings
from paralab.training.model_folder import CARD, ModelFolder
from paralab.training.opening import begin
from paralab.training.run import Run
from paralab.writers.lessons import Lessons
from paralab.writers.model import WriterModel
from paralab.writers.module import WriterModule
from paralab.writers.settings import WriterDecodingSettings
from paralab.writers.words import PlainWriter


def load(folder: ModelFolder) -> WriterModel:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    kind = DipsDecodingSettings if folder.method == "dips" else WriterDecodingSettings
    with folder.reading(CARD):
        copying = bool(folder.settings["copying"])
    network = folder.read_network(lambda: CopyTransformer(len(words), size, copying=copying))
    writer = PlainWriter(network, words)
    return WriterModel(words, size, writer, decoding=folder.read_decoding(kind))


def train(settings: TransformerSettings, dataset: Dataset, run: Run) -> str | None:
    size = settings.network
    lessons = Lessons.of(dataset, size, run)
    begin("a Transformer", settings.report_protocol, dataset, run)
    words = lessons.vocabulary
    writer = PlainWriter(CopyTransformer(len(words), size, copying=settings.copying), words)
    with run.clock.timing("transformer"):
        lessons.teach("transformer", WriterModule(writer, lessons.texts, settings.stage))

    def write(folder: ModelFolder) -> None:
        WriterModel(words, size, writer, decoding=settings.decoding).write_to(folder)
        folder.settings["copying"] = settings.copying

    return close(settings, dataset, run, write, load)
