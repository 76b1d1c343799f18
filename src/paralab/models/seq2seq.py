"""Pretrained sequence-to-sequence models, decoded a step at a time and fine-tuned.

`FineTuned` cuts the output layer down. `PretrainedDecoder` runs all that lies beneath it in any
architecture, and leaves a T5 to t5.py, which is quicker.
"""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.modeling_outputs import BaseModelOutput

from paralab.data.batching import map_by_length
from paralab.models.int8 import ShortlistedOutput, is_rounded
from paralab.models.pretrained import cache_name
from paralab.models.t5 import T5
from paralab.models.vocabulary import PAD

START, FIRST_COMMON = 1, 2  # the tokens of `FineTuned` that follow padding
ENCODED_TOGETHER = 24
_HOOKED = Lock()  # held while a hook is on an output layer, which threads may share


OutputLayer = Callable[[Tensor], Tensor]


class Choices(NamedTuple):
    """The output layer, cut down to what each row may write."""

    common: OutputLayer
    source_pieces: Tensor  # [rows, source length]
    offsets: Tensor  # [rows, source length]: the bias, or minus infinity for a spare position


class FineTunedState(NamedTuple):
    choices: Choices
    decoder: Any

    def select(self, rows: Tensor) -> Self:
        common, pieces, offsets = self.choices
        return type(self)(Choices(common, pieces[rows], offsets[rows]), self.decoder.select(rows))


class FineTuned(nn.Module):
    """A pretrained model that writes only the common pieces, and those of its input.

    Over a whole vocabulary, the output layer and its softmax are a third of a small model's cost.

    A source holds piece ids plus 1, which leaves 0 to padding, whatever the tokenizer.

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

    def to_target(self, pieces: Sequence[int], source: list[int]) -> list[int]:
        """A piece that cannot be written takes a negative number, and costs no loss."""
        positions = {p: self.first_position + source.index(p) for p in source}
        return [self.tokens.get(p) or positions.get(p + 1, -1 - p) for p in pieces]

    def to_pieces(self, tokens: Sequence[int], source: list[int]) -> list[int]:
        table = self.pieces + [piece - 1 for piece in source]
        return [table[token - FIRST_COMMON] for token in tokens]

    def token_pieces(self, source: list[int]) -> list[int]:
        """The piece of each token."""
        return self.common.tolist() + [piece - 1 for piece in source]

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target token, [batch, length]; 0 at padding."""
        choices = self._choices(source)
        before = self._pieces(F.pad(target[:, :-1], (1, 0), value=START), choices)
        states = self.decoder.read(choices.source_pieces, source != PAD, before, target != PAD)
        logits = self._logits(states, choices)
        return F.cross_entropy(
            logits.flatten(0, 1),
            target.clamp(min=PAD).flatten(),
            ignore_index=PAD,
            reduction="none",
        ).view_as(target)

    def encode(self, source: Tensor) -> FineTunedState:
        choices = self._choices(source)
        return FineTunedState(choices, self.decoder.start(choices.source_pieces, source != PAD))

    def step(self, tokens: Tensor, state: FineTunedState) -> tuple[Tensor, FineTunedState]:
        pieces = self._pieces(tokens[:, None], state.choices)[:, 0]
        states, decoder = self.decoder.step(pieces, state.decoder)
        logits = self._logits(states[:, None], state.choices)[:, 0]
        return logits.log_softmax(-1), state._replace(decoder=decoder)

    def _choices(self, source: Tensor) -> Choices:
        pieces = (source - 1).clamp(min=0)
        bias = self.decoder.output_bias()
        offsets = torch.zeros_like(pieces) if bias is None else bias[pieces]
        # A piece has one token: its common one, or else its first position.
        repeated = (pieces[:, :, None] == pieces[:, None]).tril(-1).any(-1)
        spare = (source == PAD) | repeated | torch.isin(pieces, self.common)
        common = self.decoder.output_layer(self.common)
        return Choices(common, pieces, offsets.float().masked_fill(spare, -torch.inf))

    def _pieces(self, tokens: Tensor, choices: Choices) -> Tensor:
        copied = choices.source_pieces.gather(1, (tokens - self.first_position).clamp(min=0))
        common = self.common[tokens.clamp(0, self.first_position - 1)]
        known = torch.where(tokens < self.first_position, common, copied)
        return torch.where(tokens < 0, -1 - tokens, known)

    def _logits(self, states: Tensor, choices: Choices) -> Tensor:
        copyable = F.embedding(choices.source_pieces, self.model.get_output_embeddings().weight)
        copied = (states @ copyable.mT).float() + choices.offsets[:, None]
        logits = torch.cat([choices.common(states).float(), copied], dim=-1)
        logits[..., :FIRST_COMMON] = -torch.inf
        return logits


class PretrainedState(NamedTuple):
    memory: Tensor  # [rows, source length, width]
    visible: Tensor  # [rows, source length]
    cache: Any  # transformers' keys and values; None before the first step

    def select(self, rows: Tensor) -> Self:
        self.cache.reorder_cache(rows)  # in place; search never goes back to an older state
        return type(self)(self.memory[rows], self.visible[rows], self.cache)


class PretrainedDecoder:
    """A Hugging Face encoder and decoder, up to the output layer."""

    def __init__(self, model: Any) -> None:
        self.model = model
        for module in list(model.modules()):
            if isinstance(getattr(module, "act", None), NewGELUActivation):
                module.act = nn.GELU("tanh")  # the same function, in one pass
        self._is_rounded = is_rounded(model)
        self._rounded_output: OutputLayer | None = None
        self._t5 = T5(model) if model.config.model_type == "t5" else None
        self._cache_name = cache_name(model)

    def read(self, source: Tensor, visible: Tensor, pieces: Tensor, wanted: Tensor) -> Tensor:
        """What the output layer gets after each `wanted` piece: [batch, length, width]."""
        # Neighbours with one source, as a chosen and a rejected output have, share its encoding,
        # and so its dropout.
        distinct, rows = source.where(visible, -1).unique_consecutive(dim=0, return_inverse=True)
        memory = self._encode(distinct.clamp(min=0), distinct >= 0)[rows]
        return self.follow(memory, visible, pieces, wanted)

    def follow(self, memory: Tensor, visible: Tensor, pieces: Tensor, wanted: Tensor) -> Tensor:
        """As `read`, from the encoder's output."""
        if self._t5:
            return self._t5.follow(memory, visible, pieces, wanted)
        return self._run(pieces, PretrainedState(memory, visible, None), use_cache=False)[0]

    def start(self, source: Tensor, visible: Tensor) -> Any:
        """The state before the first step."""
        ends = (visible.cumsum(1).argmax(1) + 1).tolist()

        def encode(rows: list[int]) -> Sequence[Tensor]:
            end = max(ends[row] for row in rows)
            states = self._encode(source[rows, :end], visible[rows, :end])
            return F.pad(states, (0, 0, 0, source.shape[1] - end)).unbind()

        rows = range(len(ends))
        memory = torch.stack(map_by_length(encode, rows, ENCODED_TOGETHER, ends.__getitem__))
        if self._t5:
            return self._t5.start(memory, visible)
        return PretrainedState(memory, visible, None)

    def step(self, pieces: Tensor, state: Any) -> tuple[Tensor, Any]:
        """What the output layer gets after one more piece: [rows] -> [rows, width]."""
        if self._t5:
            return self._t5.step(pieces, state)
        states, cache = self._run(pieces[:, None], state, use_cache=True)
        return states[:, 0], state._replace(cache=cache)

    def output_layer(self, pieces: Tensor | slice = slice(None)) -> OutputLayer:
        """The logits of these pieces, which for a rounded model must always be the same ones."""
        if self._rounded_output:
            return self._rounded_output
        weight, bias = self.model.get_output_embeddings().weight[pieces], self.output_bias()
        bias = None if bias is None else bias[pieces]
        if self._is_rounded:
            self._rounded_output = ShortlistedOutput(weight, bias)
        return self._rounded_output or partial(F.linear, weight=weight, bias=bias)

    def output_bias(self) -> Tensor | None:
        biases = (
            self.model.get_output_embeddings().bias,
            getattr(self.model, "final_logits_bias", None),
        )
        return next((bias.flatten() for bias in biases if bias is not None), None)

    def _encode(self, source: Tensor, visible: Tensor) -> Tensor:
        if self._t5:
            return self._t5.encode(source, visible)
        return self.model.get_encoder()(input_ids=source, attention_mask=visible.long())[0]

    def _run(self, pieces: Tensor, state: PretrainedState, use_cache: bool) -> tuple[Tensor, Any]:
        states = []

        def intercept(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            """Take what the output layer is given, in any architecture, and leave it no work."""
            states.append(inputs[0])
            return inputs[0][:, :0]

        with _HOOKED, self.model.get_output_embeddings().register_forward_pre_hook(intercept):
            output = self.model(
                encoder_outputs=BaseModelOutput(state.memory),
                attention_mask=state.visible.long(),
                decoder_input_ids=pieces,
                use_cache=use_cache,
                **{self._cache_name: state.cache},
            )
        return states[0], output.get(self._cache_name)
