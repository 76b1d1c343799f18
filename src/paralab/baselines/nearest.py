"""The training sentences that are nearest in meaning. The model folder holds them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import nn

from paralab.baselines.tfidf import SENTENCES
from paralab.config import require
from paralab.data.dataset import SPLITS
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import DecodingSettings
from paralab.model_folder import CARD, ModelFolder
from paralab.models.pretrained import ENCODER, Pretrained, SentenceVectors
from paralab.text.words import strict_key
from paralab.training.report import finish, has_references
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings

ENCODER_FOLDER = "./encoder"
MAX_SENTENCES = 1_000_000


@dataclass
class NearestDecodingSettings(DecodingSettings):
    """How the model chooses. Of the search's settings, only the width applies.

    Args:
        min_cosine: How near a sentence must be to count as a paraphrase.
    """

    min_cosine: float = 0.8

    def __post_init__(self) -> None:
        require(0 <= self.min_cosine <= 1, "min_cosine must be from 0 to 1")


@dataclass
class Settings(BaselineSettings):
    """The training sentences that are nearest in meaning. It needs no pairs.

    Args:
        encoder: The Hugging Face model, by name or folder, whose mean token is a sentence's vector.
        decoding: How the model chooses.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    decoding: NearestDecodingSettings = field(default_factory=NearestDecodingSettings)


@dataclass(repr=False, eq=False)
class Nearest(Paraphraser):
    encoder: str  # its name or folder
    encode: SentenceVectors
    sentences: list[str]
    vectors: torch.Tensor
    decoding: NearestDecodingSettings = field(kw_only=True)
    retrieves = True

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        # One more than is wanted, since a text may be among the sentences itself.
        count = min(self.decoding.search.widened(n).width + 1, len(self.sentences))
        cosines, numbers = (self.encode(texts) @ self.vectors.T).clamp(max=1).topk(count)
        found = map(self._neighbours, texts, numbers.tolist(), cosines.tolist())
        return list(map(Draw.of, found))

    def write_to(self, folder: ModelFolder) -> None:
        folder.settings["encoder"] = folder.adopt(self.encoder, ENCODER, ENCODER_FOLDER)
        folder.write_json(SENTENCES, self.sentences)
        folder.write_weights(nn.Embedding.from_pretrained(self.vectors))

    def _neighbours(self, text: str, numbers: list[int], cosines: list[float]) -> list[Candidate]:
        found = map(Candidate, (self.sentences[number] for number in numbers), cosines)
        near = (c for c in found if c.score >= self.decoding.min_cosine)
        return [c for c in near if strict_key(c.text) != strict_key(text)]


def load(folder: ModelFolder) -> Nearest:
    with folder.reading(CARD):
        encoder = folder.locate(folder.settings["encoder"])
        encode = SentenceVectors(Pretrained.find(encoder))
    with folder.reading(SENTENCES):
        sentences = list(map(str, folder.read_json(SENTENCES)))
    table = nn.Embedding.from_pretrained(torch.empty(len(sentences), encode.width))
    folder.read_weights(table)
    decoding = folder.read_decoding(NearestDecodingSettings)
    return Nearest(encoder, encode, sentences, table.weight, decoding=decoding)


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    dataset = data.dataset
    if not any(has_references(dataset, split) for split in SPLITS):  # so nothing is scored
        dataset = replace(dataset, train=[*dataset.train, *dataset.valid, *dataset.test])
    if (size := sum(map(len, dataset.train))) > MAX_SENTENCES:
        raise ParalabError(
            f"{dataset.label} has {size:,} training sentences, and nearest can hold "
            f"{MAX_SENTENCES:,}. Prepare it with --max-clusters."
        )
    encode = SentenceVectors(Pretrained.find(settings.encoder))
    sentences = list({strict_key(t): t for cluster in dataset.train for t in cluster}.values())
    with run.clock.timing("encoding"):
        vectors = encode(sentences, progress=True)
    model = Nearest(settings.encoder, encode, sentences, vectors, decoding=settings.decoding)
    return finish(model, ParaphraseDataModule(dataset), run)
