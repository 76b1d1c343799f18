"""CGMH and UPSA as models: their language models' training, and their outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from paralab.baselines.closing import close
from paralab.baselines.editing.chains import Cgmh, Upsa
from paralab.baselines.editing.editor import Chain, Editor
from paralab.baselines.settings import EditingSettings, EditorSettings
from paralab.data.corpus import Corpus
from paralab.data.datamodule import Example, PairDataModule, Shuffled
from paralab.data.dataset import Dataset
from paralab.data.sentence import Sentence
from paralab.decoding.candidates import Candidate, Draw
from paralab.nets.language_models import LanguageModels
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import EOS, WordVocabulary
from paralab.nets.word_vectors import freeze_to
from paralab.training.model_folder import ModelFolder
from paralab.training.module import Seq2Seq, collate
from paralab.training.opening import begin
from paralab.training.run import Run
from paralab.training.trainer import fit
from paralab.writers.word_model import WordModel

CHAINS: dict[str, type[Chain]] = {"cgmh": Cgmh, "upsa": Upsa}


@dataclass(repr=False, eq=False)
class EditingModel(WordModel):
    models: LanguageModels
    kind: type[Chain]
    decoding: EditingSettings = field(kw_only=True)

    def _draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        """Every version that a walk has met. The selection wants their fluency as a score."""
        sentences, editor = list(map(Sentence, texts)), Editor(self.models, self.vocabulary)
        chains = editor.walk([own.words for own in sentences], self.kind, self.decoding, seed)
        draws = []
        for sentence, chain in zip(sentences, chains, strict=True):
            candidates = [
                Candidate(
                    sentence.restore(version.words, self.vocabulary.spelling),
                    version.fluency if self.decoding.selection.enabled else chain.merit(version),
                )
                for version in {own.words: own for own in reversed(chain.visited)}.values()
            ]
            draws.append(Draw.of(candidates))
        return draws

    def _save_parts(self, folder: ModelFolder) -> None:
        folder.write_weights(self.models)


def readings(corpus: Corpus, vocabulary: WordVocabulary) -> list[Example]:
    """Each sentence backwards, and forwards."""
    tokens = (vocabulary.encode(words, ()) for [words] in corpus.clusters)
    return [Example([*own[::-1], EOS], [*own, EOS]) for own in tokens]


def load(folder: ModelFolder) -> EditingModel:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    models = folder.read_network(lambda: LanguageModels(words.first_slot, size))
    decoding = folder.read_decoding(EditingSettings)
    return EditingModel(words, size, models, CHAINS[folder.method], decoding=decoding)


def train(settings: EditorSettings, dataset: Dataset, run: Run) -> str | None:
    size, stage = settings.network, settings.stage
    train, valid = (Corpus.unpaired(dataset, split, size.max_words) for split in ("train", "valid"))
    begin("two language models", settings.report_protocol, dataset, run)
    words = WordVocabulary.of(train, size.vocabulary, size.min_clusters)
    models = LanguageModels(words.first_slot, size)
    if settings.embeddings:
        freeze_to(models.embedding, settings.embeddings, words)
    examples, watched = Shuffled(readings(train, words)), readings(valid, words)
    data = PairDataModule(
        examples, watched[: settings.valid_items], collate, stage.batch_size, settings.seed
    )
    with run.clock.timing("language_models"):
        fit("language_models", Seq2Seq(models, stage), data, run)
    model = EditingModel(words, size, models, CHAINS[run.method], decoding=settings.decoding)
    return close(settings, dataset, run, model.write_to, load)
