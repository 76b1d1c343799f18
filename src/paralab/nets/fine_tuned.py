"""A pretrained sequence-to-sequence model that writes common pieces, and those of its input.

Over a whole vocabulary, the output layer and its softmax are a third of a small model's cost.
"""

from collections.abc import Sequence
from inspect import signature
from threading import Lock
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.modeling_outputs import BaseModelOutput

from paralab.nets.pretrained import quickest_dtype
from paralab.nets.vocabulary import PAD

START, FIRST_COMMON = 1, 2

_HOOKED = Lock()


class FineTunedState(NamedTuple):
    source: Tensor  # [rows, source length]
    memory: Tensor  # [rows, source length, width]
    cache: Any  # transformers' keys and values; None before the first step

    def select(self, rows: Tensor) -> Self:
        self.cache.reorder_cache(rows)  # in place; search never goes back to an older state
        return type(self)(self.source[rows], self.memory[rows], self.cache)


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
        for module in list(model.modules()):
            if isinstance(getattr(module, "act", None), NewGELUActivation):
                module.act = nn.GELU("tanh")  # the same function, in one pass
        # transformers renamed it during version 5.
        renamed = "cache" in signature(model.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"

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
        dtype = quickest_dtype(source.device)
        with torch.autocast(source.device.type, dtype, enabled=dtype != torch.float32):
            before = F.pad(target[:, :-1], (1, 0), value=START)
            logits, _ = self._decode(before, self.encode(source), use_cache=False)
        return F.cross_entropy(
            logits.flatten(0, 1),
            target.clamp(min=PAD).flatten(),
            ignore_index=PAD,
            reduction="none",
        ).view_as(target)

    def encode(self, source: Tensor) -> FineTunedState:
        memory = self.model.get_encoder()(
            input_ids=(source - 1).clamp(min=0), attention_mask=(source != PAD).long()
        )[0]
        return FineTunedState(source, memory, None)

    def step(self, tokens: Tensor, state: FineTunedState) -> tuple[Tensor, FineTunedState]:
        logits, cache = self._decode(tokens[:, None], state, use_cache=True)
        return logits[:, 0].log_softmax(-1), state._replace(cache=cache)

    def _decode(self, tokens: Tensor, state: FineTunedState, use_cache: bool) -> tuple[Tensor, Any]:
        own = (state.source - 1).clamp(min=0)
        position = (tokens - self.first_position).clamp(min=0)
        common = self.common[tokens.clamp(0, self.first_position - 1)]
        pieces = torch.where(tokens < self.first_position, common, own.gather(1, position))
        head, states = self.model.get_output_embeddings(), []

        def intercept(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            """Take what the output layer is given, in any architecture, and leave it no work."""
            states.append(inputs[0])
            return inputs[0][:, :0]

        with _HOOKED, head.register_forward_pre_hook(intercept):
            output = self.model(
                encoder_outputs=BaseModelOutput(state.memory),
                attention_mask=(state.source != PAD).long(),
                decoder_input_ids=torch.where(tokens < 0, -1 - tokens, pieces),
                use_cache=use_cache,
                **{self._cache_name: state.cache},
            )
        return self._logits(states[0], own, state.source != PAD), output.get(self._cache_name)

    def _logits(self, states: Tensor, own: Tensor, real: Tensor) -> Tensor:
        head = self.model.get_output_embeddings()
        written = F.linear(states, head.weight[self.common])
        logits = torch.cat([written, states @ head.weight[own].mT], dim=-1).float()
        for bias in (head.bias, getattr(self.model, "final_logits_bias", None)):
            if bias is not None:
                columns = torch.cat([self.common.expand(len(own), -1), own], dim=1)
                logits = logits + bias.flatten()[columns][:, None]
        # A piece has one token: its common one, or else its first position.
        repeated = (own[:, :, None] == own[:, None]).tril(-1).any(-1)
        spare = ~real | repeated | torch.isin(own, self.common)
        banned = F.pad(spare, (self.first_position, 0))
        banned[:, :FIRST_COMMON] = True
        return logits.masked_fill(banned[:, None], -torch.inf)
