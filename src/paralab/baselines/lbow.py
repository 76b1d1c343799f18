"""LBoW (Fu et al., 2019): the decoder also attends to a bag of words that the source predicts."""

from dataclasses import asdict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.baselines.closing import close
from paralab.baselines.settings import BagSettings, LbowSettings
from paralab.config import require
from paralab.data.dataset import Dataset
from paralab.inference.generator import GeneratorParaphraser, PlainGenerator
from paralab.inference.settings import GeneratorDecodingSettings
from paralab.model_folder import ModelFolder
from paralab.models.transformer import CopyTransformer, DecoderState, NetworkSettings
from paralab.models.vocabulary import PAD, WordVocabulary
from paralab.text.words import is_content
from paralab.training.generator import GeneratorModule, Lessons
from paralab.training.report import start
from paralab.training.run import Run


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


def load(folder: ModelFolder) -> GeneratorParaphraser:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    bag = folder.read_settings("bag", BagSettings)
    generator = PlainGenerator(folder.read_network(lambda: LatentBag(words, size, bag)), words)
    return GeneratorParaphraser(
        words, size, generator, decoding=folder.read_decoding(GeneratorDecodingSettings)
    )


def train(settings: LbowSettings, dataset: Dataset, run: Run) -> str | None:
    size = settings.network
    lessons = Lessons.of(dataset, size, run)
    start("LBoW", settings.report_protocol, dataset, run)
    words = lessons.vocabulary
    generator = PlainGenerator(LatentBag(words, size, settings.bag), words)
    with run.clock.timing("lbow"):
        lessons.teach("lbow", GeneratorModule(generator, lessons.texts, settings.stage))

    def write(folder: ModelFolder) -> None:
        GeneratorParaphraser(words, size, generator, decoding=settings.decoding).write_to(folder)
        folder.settings["bag"] = asdict(settings.bag)

    return close(settings, dataset, run, write, load)
