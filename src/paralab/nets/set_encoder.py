"""A Transformer encoder for a set of words, each given as [SEP] and its pieces."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.nets.encoder import Encoder
from paralab.nets.layers import sinusoids
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import PAD, SEP


class SetEncoder(Encoder):
    """A piece knows its word and its place in it, so rare words are copied whole. Unless
    `positions` is set, nothing tells it where the word stands."""

    def __init__(self, tokens: int, size: NetworkSettings, positions: bool = False) -> None:
        super().__init__(tokens, size)
        self.positions = positions
        self.word = nn.Linear(size.width, size.width, bias=False)

    def describe(self, tokens: Tensor) -> Tensor:
        opens = tokens == SEP
        place = torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)
        start = (place * opens).cummax(1).values
        in_word = (start[:, :, None] == start[:, None]) & (~opens & (tokens != PAD))[:, None]
        closes = F.pad(opens | (tokens == PAD), (0, 1), value=True)[:, 1:]

        pieces = self.embed(tokens)
        word = in_word.to(pieces.dtype) @ pieces / in_word.sum(-1, keepdim=True).clamp(min=1)
        previous = F.pad(pieces[:, :-1], (0, 0, 1, 0)) * ~opens[..., None]
        x = pieces + self.word(word) + self.previous(previous) + self.role(2 * opens + closes)
        return x + sinusoids(place if self.positions else place - start, self.width)
