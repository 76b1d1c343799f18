"""A Transformer that either writes a common word or copies a token of its input."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.nets.encoder import Encoder
from paralab.nets.layers import DecoderLayer, KeysValues, sinusoids
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import BOS, EOS, PAD, SEP, SLOTS, UNK

_TINY = 1e-12


class DecoderState(NamedTuple):
    """All that the decoder keeps between steps, a row for each hypothesis."""

    tokens: Tensor  # [rows, source length]
    pointer_keys: Tensor  # [rows, source length, width]
    source: list[KeysValues]  # for each layer
    past: list[KeysValues]  # for each layer; empty before the first step

    def select(self, rows: Tensor) -> Self:
        source, past = ([x[rows] for x in layers] for layers in (self.source, self.past))
        return type(self)(self.tokens[rows], self.pointer_keys[rows], source, past)


class CopyTransformer(nn.Module):
    """P(token) = gate * P(write it) + (1 - gate) * P(point at it)."""

    start_token, end_token = BOS, EOS

    def __init__(
        self,
        tokens: int,
        size: NetworkSettings,
        encoder: Encoder | None = None,
        copying: bool = True,
    ) -> None:
        super().__init__()
        self.width, self.copying = size.width, copying
        self.encoder = encoder or Encoder(tokens, size)
        self.layers = nn.ModuleList(DecoderLayer(size) for _ in range(size.decoder_layers))
        self.norm = nn.LayerNorm(size.width)
        self.word_bias = nn.Parameter(torch.zeros(tokens - SLOTS))
        if copying:
            self.pointer_query = nn.Linear(size.width, size.width, bias=False)
            self.pointer_key = nn.Linear(size.width, size.width, bias=False)
            self.gate = nn.Linear(2 * size.width, 1)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target token, [batch, length]; 0 at padding."""
        return self.losses(self.encode(source), target)

    def losses(self, state: DecoderState, target: Tensor) -> Tensor:
        if not self.copying:
            target = target.masked_fill(target >= len(self.word_bias), UNK)
        x, _ = self._decode(F.pad(target[:, :-1], (1, 0), value=BOS), state)
        gate, pointer = self._point(x, state)
        copied = (pointer * (state.tokens[:, None] == target[:, :, None])).sum(-1)

        # The output layer is the dearest part: spare it padding, and slots, which it cannot write.
        writable = (target != PAD) & (target < len(self.word_bias))
        word_loss = F.cross_entropy(
            self._word_logits(x[writable]), target[writable], reduction="none"
        )
        written = torch.zeros_like(copied).masked_scatter(writable, (-word_loss).exp())
        return -(gate * written + (1 - gate) * copied + _TINY).log() * (target != PAD)

    def encode(self, source: Tensor) -> DecoderState:
        return self.state(source, self.encoder(source))

    def state(self, tokens: Tensor, memory: Tensor) -> DecoderState:
        """Before the first step. `memory` has a vector for each of `tokens`."""
        seen = [
            layer.source_attention.keys_values(memory)
            for layer in self.layers
            if isinstance(layer, DecoderLayer)
        ]
        return DecoderState(tokens, self.pointer_key(memory) if self.copying else memory, seen, [])

    def step(self, tokens: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """Log-probabilities of what follows `tokens`: [rows] -> [rows, vocabulary]."""
        x, state = self._decode(tokens[:, None], state)
        gate, pointer = self._point(x, state)
        written = F.pad(gate * self._word_logits(x[:, 0]).softmax(-1), (0, SLOTS))
        probabilities = written.scatter_add_(1, state.tokens, (1 - gate) * pointer[:, 0])
        probabilities[:, [PAD, BOS, SEP, UNK]] = 0
        return probabilities.log(), state

    def _decode(self, tokens: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        done = state.past[0].shape[3] if state.past else 0
        positions = done + torch.arange(tokens.shape[1], device=tokens.device)
        x = self.encoder.embed(tokens) + sinusoids(positions, self.width)
        past = []
        for i, layer in enumerate(self.layers):
            x, seen = layer(
                x, state.source[i], state.tokens != PAD, state.past[i] if done else None
            )
            past.append(seen)
        return self.norm(x), state._replace(past=past)

    def _point(self, x: Tensor, state: DecoderState) -> tuple[Tensor, Tensor]:
        """The gate, [rows, length], and the pointer, [rows, length, source length]."""
        if not self.copying:
            gate = torch.ones(x.shape[:2], device=x.device)
            return gate, gate.new_zeros(*gate.shape, state.tokens.shape[1])
        scores = self.pointer_query(x) @ state.pointer_keys.mT * self.width**-0.5
        pointer = scores.masked_fill((state.tokens == PAD)[:, None], -torch.inf).float().softmax(-1)
        gate = self.gate(torch.cat([x, pointer @ state.pointer_keys], dim=-1))
        return gate[..., 0].float().sigmoid(), pointer

    def _word_logits(self, x: Tensor) -> Tensor:
        words = self.encoder.embedding.weight[: len(self.word_bias)]
        return F.linear(x, words, self.word_bias).float()
