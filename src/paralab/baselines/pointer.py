"""The pointer-generator (See et al., 2017): LSTMs with attention, a copy gate, and coverage."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from paralab.config import require
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.generator import PlainGenerator
from paralab.models.copying import CopyGate, Rows, WordNetwork, shifted, surprise
from paralab.models.recurrent import Lstm
from paralab.models.transformer import NetworkSettings, WordVectors
from paralab.models.vocabulary import PAD, SLOTS, WordVocabulary
from paralab.training.generator import GeneratorBaselineSettings, GeneratorModule
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit


@dataclass
class Settings(GeneratorBaselineSettings):
    """A pointer-generator. Each side is one LSTM, so the network's layers and heads do not apply.

    Args:
        coverage: The weight of the loss for attending to a word again. With 0, attention is not
            told where it has been either.
    """

    coverage: float = 1.0


@dataclass
class State(Rows):
    tokens: Tensor  # [rows, source length]
    memory: Tensor  # [rows, source length, 2 * width]
    keys: Tensor  # [rows, source length, width]
    hidden: Tensor
    cell: Tensor
    context: Tensor  # what the last step's attention read
    coverage: Tensor  # [rows, source length]: all attention so far


class PointerGenerator(WordNetwork):
    def __init__(self, tokens: int, size: NetworkSettings, coverage: float) -> None:
        super().__init__()
        width, self.coverage, self.dropout = size.width, coverage, nn.Dropout(size.dropout)
        self.vectors = WordVectors(tokens, width)
        self.word_bias = nn.Parameter(torch.zeros(tokens - SLOTS))
        self.encoder, self.bridge = Lstm(width, width, both_ways=True), nn.Linear(2 * width, width)
        self.decoder = nn.LSTMCell(3 * width, width)
        self.key, self.query = nn.Linear(2 * width, width, bias=False), nn.Linear(2 * width, width)
        self.score = nn.Linear(width, 1, bias=False)
        # Coverage starts by lowering a word's score. From zero, a short training would not find it.
        self.covered = nn.Parameter(-self.score.weight.detach()[0].sign())
        self.output, self.gate = nn.Linear(3 * width, width), nn.Linear(4 * width, 1)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """In training, a token also pays for the attention that earlier ones have had."""
        prediction, _ = self.predict(shifted(target), self.encode(source))
        attention = prediction.pointer
        repeated = attention.minimum(attention.cumsum(1) - attention).sum(-1) * (target != PAD)
        return surprise(prediction.of(target), target) + self.training * self.coverage * repeated

    def encode(self, source: Tensor) -> State:
        memory, last = self.encoder.read(self.dropout(self.vectors.scaled(source)), source != PAD)
        hidden, cell = self.bridge(last.flatten(2)).relu().float().unbind(1)
        nothing = torch.zeros_like(memory[:, 0]), torch.zeros_like(memory[..., 0])
        return State(source, memory, self.key(memory), hidden, cell, *nothing)

    def predict(self, tokens: Tensor, state: State) -> tuple[CopyGate, State]:
        words, steps = self.dropout(self.vectors.scaled(tokens)), []
        for word in words.unbind(1):
            attention, state = self._attend(word, state)
            steps.append((attention, torch.cat([state.hidden, state.context], dim=1)))
        pointer, read = (torch.stack(column, dim=1) for column in zip(*steps, strict=True))
        gate = self.gate(torch.cat([read, words], dim=-1))[..., 0].float().sigmoid()
        output = self.output(self.dropout(read)), self.vectors.weight, self.word_bias
        return CopyGate(*output, gate, pointer, state.tokens), state

    def _attend(self, word: Tensor, state: State) -> tuple[Tensor, State]:
        hidden, cell = self.decoder(torch.cat([word, state.context], 1), (state.hidden, state.cell))
        features = state.keys + self.query(torch.cat([hidden, cell], dim=1))[:, None]
        features = features.addcmul(state.coverage[..., None], self.covered)
        scores = self.score(features.tanh())[..., 0].float()
        attention = scores.masked_fill(state.tokens == PAD, -torch.inf).softmax(-1)
        context = (attention[:, None] @ state.memory)[:, 0]
        coverage = state.coverage + attention if self.coverage else state.coverage
        return attention, replace(
            state, hidden=hidden, cell=cell, context=context, coverage=coverage
        )


class Pointer(GeneratorModule):
    """`coverage` is the weight of that loss. The other arguments are a GeneratorModule's."""

    method, architecture = "pointer", ("coverage",)

    def __init__(self, coverage: float = 1.0, **options: Any) -> None:
        super().__init__(**options)
        require(coverage >= 0, "coverage must be at least 0")
        self.coverage = coverage

    def build_generator(self, vocabulary: WordVocabulary) -> PlainGenerator:
        network = PointerGenerator(len(vocabulary), self.size, self.coverage)
        return PlainGenerator(network, vocabulary)


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = Pointer(settings.coverage, **settings.arguments)
    fit(module, data, run, settings.stage)
    return finish(module.paraphraser(), data, run)


load = Pointer.load
