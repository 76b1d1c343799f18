"""The decoder of any Hugging Face sequence-to-sequence model, short of its output layer."""

from inspect import signature
from threading import Lock
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.modeling_outputs import BaseModelOutput

from paralab.nets.t5_decoder import T5Decoder

ENCODED_TOGETHER = 16
_HOOKED = Lock()


class DecoderState(NamedTuple):
    memory: Tensor  # [rows, source length, width]
    visible: Tensor  # [rows, source length]
    cache: Any  # transformers' keys and values; None before the first step

    def select(self, rows: Tensor) -> Self:
        self.cache.reorder_cache(rows)  # in place; search never goes back to an older state
        return type(self)(self.memory[rows], self.visible[rows], self.cache)


class PretrainedDecoder:
    def __init__(self, model: Any) -> None:
        self.model = model
        for module in list(model.modules()):
            if isinstance(getattr(module, "act", None), NewGELUActivation):
                module.act = nn.GELU("tanh")  # the same function, in one pass
        self._t5 = T5Decoder(model) if model.config.model_type == "t5" else None
        # transformers renamed it during version 5.
        renamed = "cache" in signature(model.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"

    def read(self, source: Tensor, visible: Tensor, pieces: Tensor) -> Tensor:
        """What the output layer gets after each of `pieces`: [batch, length, width]."""
        state = DecoderState(self._encode(source, visible), visible, None)
        return self._run(pieces, state, use_cache=False)[0]

    def start(self, source: Tensor, visible: Tensor) -> Any:
        # In groups of like length, so that little of the encoder's work is padding.
        ends = visible.cumsum(1).argmax(1) + 1
        order, groups = ends.argsort(stable=True), []
        for rows in order.split(ENCODED_TOGETHER):
            end = int(ends[rows].max())
            group = self._encode(source[rows, :end], visible[rows, :end])
            groups.append(F.pad(group, (0, 0, 0, source.shape[1] - end)))
        memory = torch.cat(groups)[order.argsort()]
        return self._t5.start(memory, visible) if self._t5 else DecoderState(memory, visible, None)

    def step(self, pieces: Tensor, state: Any) -> tuple[Tensor, Any]:
        """The same after one more piece: [rows] -> [rows, width]."""
        if self._t5:
            return self._t5.step(pieces, state)
        states, cache = self._run(pieces[:, None], state, use_cache=True)
        return states[:, 0], state._replace(cache=cache)

    def output_bias(self) -> Tensor | None:
        biases = (
            self.model.get_output_embeddings().bias,
            getattr(self.model, "final_logits_bias", None),
        )
        return next((bias.flatten() for bias in biases if bias is not None), None)

    def _encode(self, source: Tensor, visible: Tensor) -> Tensor:
        return self.model.get_encoder()(input_ids=source, attention_mask=visible.long())[0]

    def _run(self, pieces: Tensor, state: DecoderState, use_cache: bool) -> tuple[Tensor, Any]:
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
