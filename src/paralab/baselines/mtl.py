"""Multi-task learning (Domhan and Hieber, 2017), with a copy gate.

The decoder's first layer is a language model, which learns from unpaired sentences too.
"""

import random
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.config import require
from paralab.data.pairs import TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.inference.generator import PlainGenerator
from paralab.models.copying import CopyGate, Rows, shifted
from paralab.models.recurrent import Lstm
from paralab.models.transformer import CopyTransformer, DecoderState, NetworkSettings
from paralab.models.vocabulary import PAD, UNK, WordVocabulary
from paralab.text.words import split_words
from paralab.training.generator import GeneratorBaselineSettings, GeneratorModule
from paralab.training.module import Vocabularies
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit

REPEATS = 3  # of a sentence in a pass over the pairs; with many more, it is learned by heart


@dataclass
class Settings(GeneratorBaselineSettings):
    """MTL with copying.

    Args:
        language_weight: The weight of the language model's loss on the unpaired sentences.
    """

    language_weight: float = 1.0


@dataclass
class State(Rows):
    language: Tensor  # the language model's memory
    decoder: DecoderState


class MultiTask(CopyTransformer):
    def __init__(self, tokens: int, size: NetworkSettings) -> None:
        super().__init__(tokens, size)
        self.language, self.language_norm = Lstm(size.width, size.width), nn.LayerNorm(size.width)
        self.language_bias = nn.Parameter(torch.zeros_like(self.word_bias))

    def encode(self, source: Tensor) -> State:
        return State(self.language.blank(len(source)), super().encode(source))

    def predict(self, tokens: Tensor, state: State) -> tuple[CopyGate, State]:
        words = self.encoder.embed(tokens)
        x, memory = self.language.follow(words, state.language)
        x = self.placed(words + self.language_norm(x), state.decoder)
        prediction, decoder = self.decode(x, state.decoder, self.encoder.embedding)
        return prediction, State(memory, decoder)

    def language_loss(self, sentences: Tensor) -> Tensor:
        """The mean loss of a token under the first layer's own head. Slots count as unknown."""
        x, _ = self.language.follow(self.encoder.embed(shifted(sentences)))
        real, known = sentences != PAD, len(self.language_bias)
        vectors, wanted = self.encoder.embedding.weight[:known], sentences[real]
        logits = F.linear(self.language_norm(x[real]), vectors, self.language_bias)
        return F.cross_entropy(logits.float(), wanted.masked_fill(wanted >= known, UNK))


class Mtl(GeneratorModule):
    """Each batch of pairs comes with as many of the DataModule's unpaired sentences.

    Args:
        language_weight: The weight of the language model's loss on those.
        options: Those of a GeneratorModule.
    """

    method = "mtl"

    def __init__(self, language_weight: float = 1.0, **options: Any) -> None:
        super().__init__(**options)
        require(language_weight >= 0, "language_weight must be at least 0")
        self.language_weight = language_weight

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        """The language model must have the sentences' words, which the pairs may lack."""
        paired, size = super().read_vocabularies(data)["words"], self.size
        unpaired = WordVocabulary.of(data.unpaired(), size.vocabulary // 2, size.min_clusters)
        return {"words": WordVocabulary(paired).with_words_of(unpaired, size.vocabulary).spellings}

    def build_generator(self, vocabulary: WordVocabulary) -> PlainGenerator:
        return PlainGenerator(MultiTask(len(vocabulary), self.size), vocabulary)

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        """Where the sentences are too few, the language model gets a pair's target instead."""
        pairs = data.with_sentences(data.training_pairs(rng), rng)
        if len(pairs) <= (most := REPEATS * len(data.unpaired().texts)):
            return pairs
        pairs[most:] = [pair._replace(sentence=pair.target) for pair in pairs[most:]]
        return rng.sample(pairs, len(pairs))

    def encode(self, batch: TextBatch, rng: random.Random | None = None) -> list[Any]:
        sentences = (self.vocabulary.encode_alone(split_words(text)) for text in batch.sentences)
        return [(*pair, own) for pair, own in zip(super().encode(batch), sentences, strict=True)]

    def forward(self, source: Tensor, target: Tensor, *sentences: Tensor) -> Tensor:
        loss = super().forward(source, target)
        if self.training:
            loss = loss + self.language_weight * self.network.language_loss(*sentences)
        return loss


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = Mtl(settings.language_weight, **settings.arguments)
    fit(module, data, run, settings.stage)
    return finish(module.paraphraser(), data, run)


load = Mtl.load
