"""A pretrained sequence-to-sequence model that writes common pieces, and those of its input.

Over a whole vocabulary, the output layer and its softmax are a third of a small model's cost.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.nets.pretrained_decoder import PretrainedDecoder
from paralab.nets.vocabulary import PAD

START, FIRST_COMMON = 1, 2


class Choices(NamedTuple):
    """The output layer, cut down to what each row may write."""

    common: Tensor  # [common pieces, width]
    own: Tensor  # [rows, source length], as pieces
    offsets: Tensor  # [rows, tokens]: the bias, or minus infinity for a token that is not offered


class FineTunedState(NamedTuple):
    choices: Choices
    decoder: Any

    def select(self, rows: Tensor) -> Self:
        common, own, offsets = self.choices
        return type(self)(Choices(common, own[rows], offsets[rows]), self.decoder.select(rows))


class FineTuned(nn.Module):
    """A source holds piece ids plus 1, which leaves 0 to padding, whatever the tokenizer.

    A target holds tokens: padding, the start, the common pieces, and then one for each position
    of the source. `common` begins with the piece that ends a text.
    """

    start_token, end_token = START, FIRST_COMMON
    common: Tensor

    def __init__(self, model: Any, common: Sequence[int], dropout: bool = False) -> None:
        super().__init__()
        self.model, self.dropout, self.pieces = model, dropout, list(common)
        self.tokens = {piece: FIRST_COMMON + i for i, piece in enumerate(common)}
        self.first_position = FIRST_COMMON + len(common)
        start = model.generation_config.decoder_start_token_id
        self.register_buffer("common", torch.tensor([start, start, *common]), persistent=False)
        # Pieces that the corpus lacks must stay comparable with those that it has.
        model.get_input_embeddings().requires_grad_(False)
        model.get_output_embeddings().requires_grad_(False)
        self.decoder = PretrainedDecoder(model)

    def train(self, mode: bool = True) -> Self:
        super().train(mode).model.train(mode and self.dropout)
        return self

    def to_source(self, pieces: Sequence[int]) -> list[int]:
        return [piece + 1 for piece in pieces]

    def to_target(self, pieces: Sequence[int], source: list[int]) -> list[int]:
        """A piece that cannot be written takes a negative number, and costs no loss."""
        positions = {p: self.first_position + source.index(p) for p in source}
        return [self.tokens.get(p) or positions.get(p + 1, -1 - p) for p in pieces]

    def to_pieces(self, tokens: Sequence[int], source: list[int]) -> list[int]:
        table = self.pieces + [piece - 1 for piece in source]
        return [table[token - FIRST_COMMON] for token in tokens]

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target token, [batch, length]; 0 at padding."""
        choices = self._choices(source)
        before = self._pieces(F.pad(target[:, :-1], (1, 0), value=START), choices)
        logits = self._logits(self.decoder.read(choices.own, source != PAD, before), choices)
        return F.cross_entropy(
            logits.flatten(0, 1),
            target.clamp(min=PAD).flatten(),
            ignore_index=PAD,
            reduction="none",
        ).view_as(target)

    def encode(self, source: Tensor) -> FineTunedState:
        choices = self._choices(source)
        return FineTunedState(choices, self.decoder.start(choices.own, source != PAD))

    def step(self, tokens: Tensor, state: FineTunedState) -> tuple[Tensor, FineTunedState]:
        pieces = self._pieces(tokens[:, None], state.choices)[:, 0]
        states, decoder = self.decoder.step(pieces, state.decoder)
        logits = self._logits(states[:, None], state.choices)[:, 0]
        return logits.log_softmax(-1), state._replace(decoder=decoder)

    def _choices(self, source: Tensor) -> Choices:
        own = (source - 1).clamp(min=0)
        columns = torch.cat([self.common.expand(len(own), -1), own], dim=1)
        bias = self.decoder.output_bias()
        offsets = torch.zeros_like(columns) if bias is None else bias[columns]
        # A piece has one token: its common one, or else its first position.
        repeated = (own[:, :, None] == own[:, None]).tril(-1).any(-1)
        spare = (source == PAD) | repeated | torch.isin(own, self.common)
        banned = F.pad(spare, (self.first_position, 0))
        banned[:, :FIRST_COMMON] = True
        weights = self.model.get_output_embeddings().weight[self.common]
        return Choices(weights, own, offsets.float().masked_fill(banned, -torch.inf))

    def _pieces(self, tokens: Tensor, choices: Choices) -> Tensor:
        own = choices.own.gather(1, (tokens - self.first_position).clamp(min=0))
        common = self.common[tokens.clamp(0, self.first_position - 1)]
        known = torch.where(tokens < self.first_position, common, own)
        return torch.where(tokens < 0, -1 - tokens, known)

    def _logits(self, states: Tensor, choices: Choices) -> Tensor:
        own = F.embedding(choices.own, self.model.get_output_embeddings().weight)
        logits = torch.cat([F.linear(states, choices.common), states @ own.mT], dim=-1)
        return logits.float() + choices.offsets[:, None]
