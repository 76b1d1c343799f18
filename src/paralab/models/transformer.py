"""Pre-norm Transformers that learn from scratch: encoders, a tagger, and a decoder that copies."""

from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.config import require, require_at_least
from paralab.models.copying import CopyGate, Rows, WordNetwork
from paralab.models.vocabulary import PAD, SEP, SLOTS, UNK

# Keys and values, stacked: [batch, 2, heads, length, width / heads].
KeysValues = Tensor


@dataclass
class NetworkSettings:
    """A Transformer over words.

    Args:
        vocabulary: How many of the commonest words it can write; it copies the others.
        min_clusters: A word joins the vocabulary only if this many clusters use it.
        max_words: The longest sentence, in words and punctuation marks, to learn from or reword.
        width: The size of each word's vector.
        heads: Attention heads; they must divide the width.
        encoder_layers: Layers of the encoder.
        decoder_layers: Layers of the decoder.
        feedforward: The inner size of each layer.
        dropout: The share of each layer's output that is dropped in training.
    """

    vocabulary: int = 3000
    min_clusters: int = 12
    max_words: int = 60
    width: int = 128
    heads: int = 4
    encoder_layers: int = 2
    decoder_layers: int = 2
    feedforward: int = 384
    dropout: float = 0.0

    def __post_init__(self) -> None:
        require_at_least(1, self, but=["dropout"])
        require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")
        require(self.width % self.heads == 0, "heads must divide width")
        require(self.width % 2 == 0, "width must be even")


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """[...] positions -> [..., width] vectors."""
    rates = 1000.0 ** -torch.linspace(0, 1, width // 2, device=positions.device)
    angles = positions[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class WordVectors(nn.Embedding):
    """Small enough to be an output layer too, and so scaled up as an input."""

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__(tokens, width)
        nn.init.normal_(self.weight, std=width**-0.5)

    def scaled(self, tokens: Tensor) -> Tensor:
        return self(tokens) * self.embedding_dim**0.5


class Attention(nn.Module):
    def __init__(self, size: NetworkSettings) -> None:
        super().__init__()
        self.heads = size.heads
        self.query = nn.Linear(size.width, size.width, bias=False)
        self.key_value = nn.Linear(size.width, 2 * size.width, bias=False)
        self.out = nn.Linear(size.width, size.width, bias=False)

    def keys_values(self, x: Tensor) -> KeysValues:
        return self.key_value(x).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(
        self,
        x: Tensor,
        keys_values: KeysValues,
        visible: Tensor | None = None,
        causal: bool = False,
    ) -> Tensor:
        """x: [batch, length, width]. visible: [batch, keys], or [batch, length, keys]."""
        query = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        mask = None if visible is None else visible.view(len(x), 1, -1, visible.shape[-1])
        keys, values = keys_values.unbind(1)
        mixed = F.scaled_dot_product_attention(query, keys, values, mask, is_causal=causal)
        return self.out(mixed.transpose(1, 2).flatten(2))


def feed_forward(size: NetworkSettings) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(size.width),
        nn.Linear(size.width, size.feedforward, bias=False),
        nn.ReLU(inplace=True),
        nn.Linear(size.feedforward, size.width, bias=False),
    )


class EncoderLayer(nn.Module):
    def __init__(self, size: NetworkSettings) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(size.width), Attention(size)
        self.feed_forward = feed_forward(size)
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        normed = self.norm(x)
        x = x + self.dropout(self.attention(normed, self.attention.keys_values(normed), visible))
        return x + self.dropout(self.feed_forward(x))


class DecoderLayer(nn.Module):
    def __init__(self, size: NetworkSettings, reader: nn.Module | None = None) -> None:
        """A `reader` takes the place of attention over the source, and needs no query."""
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(size.width), Attention(size)
        self.source_norm = nn.Identity() if reader else nn.LayerNorm(size.width)
        self.source_attention: Any = reader or Attention(size)
        self.feed_forward = feed_forward(size)
        self.dropout = nn.Dropout(size.dropout)

    def forward(
        self, x: Tensor, source: Tensor, visible: Tensor | None, past: KeysValues | None
    ) -> tuple[Tensor, KeysValues]:
        """Decode a whole prefix, or, given the `past`, one more position."""
        normed = self.norm(x)
        keys_values = self.attention.keys_values(normed)
        if past is not None:
            keys_values = torch.cat([past, keys_values], dim=3)
        x = x + self.dropout(self.attention(normed, keys_values, causal=past is None))
        x = x + self.dropout(self.source_attention(self.source_norm(x), source, visible))
        return x + self.dropout(self.feed_forward(x)), keys_values


class Encoder(nn.Module):
    """Each token is told the token before it, its segment, and whether the other segment has it.

    A large network finds these out by itself. A small one that is told learns to compare and
    to copy in its first minutes.
    """

    def __init__(self, tokens: int, size: NetworkSettings) -> None:
        super().__init__()
        self.width = size.width
        self.embedding = WordVectors(tokens, size.width)
        self.previous = nn.Linear(size.width, size.width, bias=False)
        self.role = nn.Embedding(4, size.width)
        nn.init.normal_(self.role.weight, std=0.5)
        self.layers = nn.ModuleList(EncoderLayer(size) for _ in range(size.encoder_layers))
        self.norm = nn.LayerNorm(size.width)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embedding.scaled(tokens)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, length] -> [batch, length, width]."""
        return self.read(self.describe(tokens), tokens != PAD)

    def read(self, x: Tensor, visible: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x, visible)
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


class Tagger(nn.Module):
    """A logit for each token."""

    def __init__(self, tokens: int, size: NetworkSettings, prior: float) -> None:
        """Before training, every token has the logit `prior`."""
        super().__init__()
        self.encoder = Encoder(tokens, size)
        self.head = nn.Linear(size.width, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, prior)

    def forward(self, tokens: Tensor) -> Tensor:
        """[batch, length] -> [batch, length]."""
        return self.head(self.encoder(tokens))[..., 0].float()


@dataclass
class DecoderState(Rows):
    """All that the decoder keeps between steps."""

    tokens: Tensor  # [rows, source length]
    pointer_keys: Tensor  # [rows, source length, width]
    source: list[KeysValues]  # for each layer
    past: list[KeysValues]  # for each layer; empty before the first step

    @property
    def steps(self) -> int:
        return self.past[0].shape[3] if self.past else 0


class CopyDecoder(nn.Module):
    """A decoder, from vectors to its copy gate. The word vectors are its owner's."""

    def __init__(self, tokens: int, size: NetworkSettings, copying: bool = True) -> None:
        super().__init__()
        self.width, self.copying = size.width, copying
        self.layers: Any = nn.ModuleList(DecoderLayer(size) for _ in range(size.decoder_layers))
        self.norm = nn.LayerNorm(size.width)
        self.word_bias = nn.Parameter(torch.zeros(tokens - SLOTS))
        if copying:
            self.pointer_query = nn.Linear(size.width, size.width, bias=False)
            self.pointer_key = nn.Linear(size.width, size.width, bias=False)
            self.gate = nn.Linear(2 * size.width, 1)

    def state(self, tokens: Tensor, memory: Tensor) -> DecoderState:
        """Before the first step. `memory` has a vector for each of `tokens`."""
        source = [layer.source_attention.keys_values(memory) for layer in self.layers]
        keys = self.pointer_key(memory) if self.copying else memory
        return DecoderState(tokens, keys, source, [])

    def placed(self, x: Tensor, state: DecoderState) -> Tensor:
        """With the positions that come next."""
        return x + sinusoids(state.steps + torch.arange(x.shape[1], device=x.device), self.width)

    def decode(
        self, x: Tensor, state: DecoderState, vectors: WordVectors
    ) -> tuple[CopyGate, DecoderState]:
        """`x` is the first layer's input, and `vectors` make the output layer."""
        past = []
        for i, layer in enumerate(self.layers):
            before = state.past[i] if state.past else None
            x, keys_values = layer(x, state.source[i], state.tokens != PAD, before)
            past.append(keys_values)
        x = self.norm(x)
        gate = CopyGate(x, vectors.weight, self.word_bias, *self._point(x, state), state.tokens)
        return gate, replace(state, past=past)

    def _point(self, x: Tensor, state: DecoderState) -> tuple[Tensor, Tensor]:
        """The gate, [rows, length], and the pointer, [rows, length, source length]."""
        if not self.copying:
            gate = torch.ones(x.shape[:2], device=x.device)
            return gate, gate.new_zeros(*gate.shape, state.tokens.shape[1])
        scores = self.pointer_query(x) @ state.pointer_keys.mT * self.width**-0.5
        pointer = scores.masked_fill((state.tokens == PAD)[:, None], -torch.inf).float().softmax(-1)
        gate = self.gate(torch.cat([x, pointer @ state.pointer_keys], dim=-1))
        return gate[..., 0].float().sigmoid(), pointer


class CopyTransformer(CopyDecoder, WordNetwork):
    """An encoder, and a decoder that has its word vectors."""

    def __init__(
        self,
        tokens: int,
        size: NetworkSettings,
        encoder: Encoder | None = None,
        copying: bool = True,
    ) -> None:
        encoder = encoder or Encoder(tokens, size)
        super().__init__(tokens, size, copying)
        self.encoder = encoder

    def encode(self, source: Tensor) -> Any:
        return self.state(source, self.encoder(source))

    def predict(self, tokens: Tensor, state: Any) -> tuple[CopyGate, Any]:
        x = self.placed(self.encoder.embed(tokens), state)
        return self.decode(x, state, self.encoder.embedding)

    def losses(self, state: Any, target: Tensor) -> Tensor:
        if not self.copying:
            target = target.masked_fill(target >= len(self.word_bias), UNK)
        return super().losses(state, target)
