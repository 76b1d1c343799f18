"""LBoW (Fu et al., 2019): the decoder also attends to a bag of words that the source predicts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.config import build_settings, require, require_at_least
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.generator import PlainGenerator
from paralab.models.transformer import CopyTransformer, DecoderState, NetworkSettings
from paralab.models.vocabulary import PAD, WordVocabulary
from paralab.text.words import is_content
from paralab.training.generator import GeneratorBaselineSettings, GeneratorModule
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit


@dataclass
class BagSettings:
    """The latent bag of words.

    Args:
        words: How many words it holds.
        neighbours: How many distributions over words each source word predicts.
    """

    words: int = 11
    neighbours: int = 3

    def __post_init__(self) -> None:
        require_at_least(1, self)


@dataclass
class Settings(GeneratorBaselineSettings):
    """LBoW.

    Args:
        bag: The latent bag of words.
    """

    bag: BagSettings = field(default_factory=BagSettings)


class LatentBag(CopyTransformer):
    content: Tensor  # the tokens that a bag may hold

    def __init__(self, vocabulary: WordVocabulary, size: NetworkSettings, bag: BagSettings) -> None:
        super().__init__(len(vocabulary), size)
        content = [i for w, i in vocabulary.ids.items() if is_content(w)]
        require(len(content) >= bag.words, f"bag.words must be at most {len(content)} on this data")
        self.register_buffer("content", torch.tensor(content), persistent=False)
        self.bag, self.neighbours = bag, nn.Linear(size.width, bag.neighbours * size.width)
        self.in_bag = nn.Parameter(torch.randn(size.width) / 2)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """In training, a content word of the target also pays for its improbability in the bag."""
        state, chances = self._with_bag(source)
        surprise = chances.new_zeros(len(source), self.encoder.embedding.num_embeddings)
        surprise[:, self.content] = -chances.log()
        return self.losses(state, target) + self.training * surprise.gather(1, target)

    def encode(self, source: Tensor) -> DecoderState:
        return self._with_bag(source)[0]

    def _with_bag(self, source: Tensor) -> tuple[DecoderState, Tensor]:
        """The state, and each content word's probability: the mean of what source words predict."""
        memory, real = self.encoder(source), source != PAD
        queries = self.neighbours(memory[real]).unflatten(1, (self.bag.neighbours, -1))
        predicted = F.linear(queries, self.encoder.embedding(self.content)).float().softmax(-1)
        totals = predicted.new_zeros(len(source), len(self.content))
        totals = totals.index_add(0, real.nonzero()[:, 0], predicted.mean(1))
        chances = (totals / real.sum(1, keepdim=True)).clamp(min=1e-12)

        # Gumbel noise makes the top words a sample without replacement.
        keys = chances / torch.empty_like(chances).exponential_() if self.training else chances
        chosen = keys.topk(self.bag.words).indices
        weights, words = F.normalize(chances.gather(1, chosen), dim=1), self.content[chosen]
        bag = weights[..., None] * self.encoder.embed(words) + self.in_bag
        return self.state(torch.cat([source, words], 1), torch.cat([memory, bag], 1)), chances


class Lbow(GeneratorModule):
    method, architecture = "lbow", ("bag",)

    def __init__(self, bag: Mapping[str, int] | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.bag = build_settings(BagSettings, bag or {})

    def build_generator(self, vocabulary: WordVocabulary) -> PlainGenerator:
        return PlainGenerator(LatentBag(vocabulary, self.size, self.bag), vocabulary)


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = Lbow(asdict(settings.bag), **settings.arguments)
    fit(module, data, run, settings.stage)
    return finish(module.paraphraser(), data, run)


load = Lbow.load
