"""A Transformer encoder for one sentence, or for two that [SEP] joins."""

import torch.nn.functional as F
from torch import Tensor, nn

from paralab.nets.layers import EncoderLayer, sinusoids
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import PAD, SEP


class Encoder(nn.Module):
    """Each token is told the token before it, its segment, and whether the other segment has it.

    A large network finds these out by itself. A small one that is told learns to compare and
    to copy in its first minutes.
    """

    def __init__(self, tokens: int, size: NetworkSettings) -> None:
        super().__init__()
        self.width = size.width
        self.embedding = nn.Embedding(tokens, size.width)
        nn.init.normal_(self.embedding.weight, std=size.width**-0.5)
        self.previous = nn.Linear(size.width, size.width, bias=False)
        self.role = nn.Embedding(4, size.width)
        nn.init.normal_(self.role.weight, std=0.5)
        self.layers = nn.ModuleList(EncoderLayer(size) for _ in range(size.encoder_layers))
        self.norm = nn.LayerNorm(size.width)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embedding(tokens) * self.width**0.5

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, length] -> [batch, length, width]."""
        x = self.describe(tokens)
        for layer in self.layers:
            x = layer(x, tokens != PAD)
        return self.norm(x)

    def describe(self, tokens: Tensor) -> Tensor:
        """The first layer's input."""
        second = (tokens == SEP).cumsum(1).bool() & (tokens != SEP)
        positions = (~second).cumsum(1).where(~second, second.cumsum(1)) - 1
        same_token = tokens[:, :, None] == tokens[:, None]
        shared = (same_token & (second[:, :, None] != second[:, None])).any(-1)

        words = self.embed(tokens)
        x = words + self.previous(F.pad(words[:, :-1], (0, 0, 1, 0)))
        return x + sinusoids(positions, self.width) + self.role(2 * second + shared)
