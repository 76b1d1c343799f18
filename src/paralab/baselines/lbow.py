"""LBoW (Fu et al., 2019): the decoder also attends to a bag of words that the source predicts."""

from dataclasses import asdict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.baselines.closing import close
from paralab.baselines.settings import BagSettings, LbowSettings
from paralab.data.dataset import Dataset
from paralab.data.stopwords import is_content
from paralab.nets.copy_transformer import CopyTransformer, DecoderState
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import PAD, WordVocabulary
from paralab.settings import require
from paralab.training.model_folder import ModelFolder
from paralab.training.opening import begin
from paralab.training.run import Run
from paralab.writers.lessons import Lessons
from paralab.writers.model import WriterModel
from paralab.writers.module import WriterModule
from paralab.writers.settings import WriterDecodingSettings
from paralab.writers.words import PlainWriter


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


def load(folder: ModelFolder) -> WriterModel:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    bag = folder.read_settings("bag", BagSettings)
    writer = PlainWriter(folder.read_network(lambda: LatentBag(words, size, bag)), words)
    return WriterModel(words, size, writer, decoding=folder.read_decoding(WriterDecodingSettings))


def train(settings: LbowSettings, dataset: Dataset, run: Run) -> str | None:
    size = settings.network
    lessons = Lessons.of(dataset, size, run)
    begin("LBoW", settings.report_protocol, dataset, run)
    words = lessons.vocabulary
    writer = PlainWriter(LatentBag(words, size, settings.bag), words)
    with run.clock.timing("lbow"):
        lessons.teach("lbow", WriterModule(writer, lessons.texts, settings.stage))

    def write(folder: ModelFolder) -> None:
        WriterModel(words, size, writer, decoding=settings.decoding).write_to(folder)
        folder.settings["bag"] = asdict(settings.bag)

    return close(settings, dataset, run, write, load)
