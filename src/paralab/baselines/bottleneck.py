"""SEPARATOR by itself, and the autoencoder, VAE and VQ-VAE, which are settings of its network."""

from paralab.baselines.closing import close
from paralab.baselines.settings import SeparatorBaseline
from paralab.data.dataset import Dataset
from paralab.nets.settings import NetworkSettings
from paralab.separator.stages import train_separator
from paralab.separator.writer import SeparatorWriter
from paralab.training.model_folder import ModelFolder
from paralab.training.opening import begin
from paralab.training.run import Run
from paralab.writers.lessons import Lessons
from paralab.writers.model import WriterModel
from paralab.writers.settings import WriterDecodingSettings


def load(folder: ModelFolder) -> WriterModel:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    writer = SeparatorWriter.load(folder, words, size)
    return WriterModel(words, size, writer, decoding=folder.read_decoding(WriterDecodingSettings))


def train(settings: SeparatorBaseline, dataset: Dataset, run: Run) -> str | None:
    size = settings.network
    lessons = Lessons.of(dataset, size, run)
    begin(run.method, settings.report_protocol, dataset, run)
    with run.clock.timing(run.method):
        module = train_separator(run.method, lessons, size, settings.separator, settings.stage)
    model = WriterModel(lessons.vocabulary, size, module.writer, decoding=settings.decoding)
    return close(settings, dataset, run, model.write_to, load)
