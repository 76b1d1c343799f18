"""The copy gate, and the base of every network that has one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.models.vocabulary import BOS, EOS, PAD, SEP, SLOTS, UNK

TINY = 1e-12  # keeps the logarithm of a probability finite


@dataclass
class Rows:
    """A search's state. Each field is a tensor with a row for each hypothesis, or holds such."""

    def select(self, rows: Tensor) -> Self:
        def of(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(of, value))
            return value[rows] if isinstance(value, Tensor) else value.select(rows)

        return replace(self, **{name: of(value) for name, value in vars(self).items()})


class Prediction(Protocol):
    """A distribution over tokens at each position of a decoder."""

    def of(self, target: Tensor) -> Tensor:
        """The probability of each target token, [rows, length]."""

    def last(self) -> Tensor:
        """That of every token at the last position, [rows, tokens]."""


class CopyGate(NamedTuple):
    """P(token) = gate * P(write it) + (1 - gate) * P(point at it)."""

    states: Tensor  # [rows, length, width]
    vectors: Tensor  # [tokens, width]
    word_bias: Tensor  # for each token but the slots, which cannot be written
    gate: Tensor  # [rows, length]
    pointer: Tensor  # [rows, length, source length]
    source: Tensor  # [rows, source length]

    def of(self, target: Tensor) -> Tensor:
        copied = (self.pointer * (self.source[:, None] == target[:, :, None])).sum(-1)
        # The output layer is the dearest part, so it is spared padding and slots.
        writable = (target != PAD) & (target < len(self.word_bias))
        logits = self._logits(self.states[writable])
        losses = F.cross_entropy(logits, target[writable], reduction="none")
        written = torch.zeros_like(copied).masked_scatter(writable, (-losses).exp())
        return self.gate * written + (1 - self.gate) * copied

    def last(self) -> Tensor:
        gate = self.gate[:, -1:]
        written = F.pad(gate * self._logits(self.states[:, -1]).softmax(-1), (0, SLOTS))
        return written.scatter_add_(1, self.source, (1 - gate) * self.pointer[:, -1])

    def _logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.vectors[: len(self.word_bias)], self.word_bias).float()


class WordNetwork(nn.Module, ABC):
    """From `encode` and `predict` it has both a training loss and a search's steps."""

    start_token, end_token = BOS, EOS

    @abstractmethod
    def encode(self, source: Tensor) -> Any:
        """The state before the first step."""

    @abstractmethod
    def predict(self, tokens: Tensor, state: Any) -> tuple[Prediction, Any]:
        """What follows each of `tokens`, which are whole prefixes, or one more position."""

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target token, [batch, length]; 0 at padding."""
        return self.losses(self.encode(source), target)

    def losses(self, state: Any, target: Tensor) -> Tensor:
        return surprise(self.predict(shifted(target), state)[0].of(target), target)

    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, Any]:
        """Log-probabilities of what follows `tokens`: [rows] -> [rows, vocabulary]."""
        prediction, state = self.predict(tokens[:, None], state)
        probabilities = prediction.last()
        probabilities[:, [PAD, BOS, SEP, UNK]] = 0
        return probabilities.log(), state


def shifted(target: Tensor) -> Tensor:
    """The token before each."""
    return F.pad(target[:, :-1], (1, 0), value=BOS)


def surprise(chances: Tensor, target: Tensor) -> Tensor:
    """The loss of each target token, from its probability; 0 at padding."""
    return -(chances + TINY).log() * (target != PAD)
