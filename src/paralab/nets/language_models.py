"""Two LSTM language models over one set of word vectors: one reads forwards, one backwards."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.nets.devices import device_of
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import BOS, PAD, pad

FORWARDS, BACKWARDS = range(2)


class LanguageModels(nn.Module):
    def __init__(self, tokens: int, size: NetworkSettings) -> None:
        super().__init__()
        self.width, self.dropout = size.width, nn.Dropout(size.dropout)
        self.embedding = nn.Embedding(tokens, size.width)
        nn.init.normal_(self.embedding.weight, std=size.width**-0.5)
        self.readers = nn.ModuleList(
            nn.LSTM(size.width, size.width, size.decoder_layers, batch_first=True) for _ in range(2)
        )
        self.norm, self.word_bias = nn.LayerNorm(size.width), nn.Parameter(torch.zeros(tokens))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The mean loss of each token of `source`, which is `target` backwards, and of `target`."""
        return (self.losses(source, BACKWARDS) + self.losses(target, FORWARDS)) / 2

    def losses(self, tokens: Tensor, direction: int = FORWARDS) -> Tensor:
        """[batch, length]; 0 at padding."""
        states, real = self._read(tokens[:, :-1], direction), tokens != PAD
        losses = F.cross_entropy(self._logits(states[real]), tokens[real], reduction="none")
        return losses.new_zeros(tokens.shape).masked_scatter(real, losses)

    def following(self, openings: Sequence[Sequence[int]], direction: int) -> Tensor:
        """Log-probabilities of the word after each opening: [batch, tokens]."""
        states = self._read(pad(openings).long().to(device_of(self)), direction)
        last = states[range(len(openings)), list(map(len, openings))]
        return self._logits(last).log_softmax(-1)

    def _read(self, tokens: Tensor, direction: int) -> Tensor:
        x = self.embedding(F.pad(tokens, (1, 0), value=BOS)) * self.width**0.5
        # Under any autocast, cuDNN runs an LSTM in float16, where unscaled gradients underflow.
        with torch.autocast(x.device.type, enabled=False):
            states = self.readers[direction](self.dropout(x))[0]
        return self.norm(self.dropout(states))

    def _logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.embedding.weight, self.word_bias).float()
