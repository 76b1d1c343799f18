"""The training sentences that are nearest in meaning. The model folder holds them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import nn

from paralab.baselines.closing import close
from paralab.baselines.settings import NearestDecodingSettings, NearestSettings
from paralab.baselines.tfidf import SENTENCES
from paralab.data.dataset import SPLITS, Dataset
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.selection import Candidate, Draw
from paralab.model_folder import CARD, ModelFolder
from paralab.models.pretrained import ENCODER, Pretrained, SentenceVectors
from paralab.text.words import alphanumeric_key, strict_key
from paralab.training.report import has_references, start
from paralab.training.run import Run

ENCODER_FOLDER = "./encoder"
MAX_SENTENCES = 1_000_000


@dataclass(repr=False, eq=False)
class Nearest(Paraphraser):
    encode: SentenceVectors
    sentences: list[str]
    vectors: torch.Tensor
    decoding: NearestDecodingSettings = field(kw_only=True)
    retrieves = True

    def refusal(self, text: str) -> str | None:
        return None if alphanumeric_key(text) else "it has no words"

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        # One more than is wanted, since a text may be among the sentences itself.
        count = min(self.decoding.search.widened(n).width + 1, len(self.sentences))
        cosines, numbers = (self.encode(texts) @ self.vectors.T).clamp(max=1).topk(count)
        found = map(self._neighbours, texts, numbers.tolist(), cosines.tolist())
        return [Draw.of(own) for own in found]

    def _neighbours(self, text: str, numbers: list[int], cosines: list[float]) -> list[Candidate]:
        found = map(Candidate, (self.sentences[number] for number in numbers), cosines)
        near = (own for own in found if own.score >= self.decoding.min_cosine)
        return [own for own in near if strict_key(own.text) != strict_key(text)]


def load(folder: ModelFolder) -> Nearest:
    with folder.reading(CARD):
        encode = SentenceVectors(Pretrained.find(folder.locate(folder.settings["encoder"])))
    with folder.reading(SENTENCES):
        sentences = list(map(str, folder.read_json(SENTENCES)))
    table = nn.Embedding.from_pretrained(torch.empty(len(sentences), encode.width))
    folder.read_weights(table)
    decoding = folder.read_decoding(NearestDecodingSettings)
    return Nearest(encode, sentences, table.weight, decoding=decoding)


def train(settings: NearestSettings, dataset: Dataset, run: Run) -> str | None:
    if not any(has_references(dataset, split) for split in SPLITS):  # so nothing is scored
        dataset = replace(dataset, train=[*dataset.train, *dataset.valid, *dataset.test])
    if (size := sum(map(len, dataset.train))) > MAX_SENTENCES:
        raise ParalabError(
            f"{dataset.label} has {size:,} training sentences, and nearest can hold "
            f"{MAX_SENTENCES:,}. Prepare it with --max-clusters."
        )
    encode = SentenceVectors(Pretrained.find(settings.encoder))
    start("nearest", settings.report_protocol, dataset, run)

    def write(folder: ModelFolder) -> None:
        sentences = list({strict_key(t): t for cluster in dataset.train for t in cluster}.values())
        folder.settings["encoder"] = folder.adopt(
            settings.encoder, ENCODER, ENCODER_FOLDER, settings.bundle
        )
        folder.write_json(SENTENCES, sentences)
        with run.clock.timing("encoding"):
            folder.write_weights(nn.Embedding.from_pretrained(encode(sentences, progress=True)))

    return close(settings, dataset, run, write, load)
