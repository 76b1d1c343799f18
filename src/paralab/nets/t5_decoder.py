"""T5's decoder, a step at a time, without the copying that transformers' cache does.

All of an input's hypotheses read one set of the encoder's keys and values.
"""

from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor


class T5State(NamedTuple):
    inputs: Tensor  # [rows]: whose hypothesis each row is
    padding: Tensor  # [inputs, 1, 1, source length]: 0, or minus infinity
    source: list[Any]  # each layer's keys and values, [2, inputs, heads, source length, size]
    past: list[Tensor]  # the same of the rows' own pieces, [2, rows, heads, steps, size]

    def select(self, rows: Tensor) -> Self:
        past = [layer.index_select(1, rows) for layer in self.past]
        return self._replace(inputs=self.inputs[rows], past=past)


class T5Decoder:
    def __init__(self, model: Any) -> None:
        self.stack, config = model.get_decoder(), model.config
        self.heads: int = config.num_heads
        scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        self.scale: float = config.d_model**-0.5 if scaled else 1.0

    def start(self, memory: Tensor, visible: Tensor) -> T5State:
        visible, source = visible.bool(), []
        for block in self.stack.block:
            attention, real = block.layer[1].EncDecAttention, memory[visible]
            both = memory.new_zeros(2, *visible.shape, attention.inner_dim)
            both[:, visible] = torch.stack([attention.k(real), attention.v(real)])
            keys, values = (own.contiguous() for own in self._split(both))
            source.append((keys.float(), values))  # once, and not at each step
        inputs = torch.arange(len(memory), device=memory.device)
        past = [values[..., :0, :].expand(2, -1, -1, -1, -1) for _, values in source]
        return T5State(inputs, visible[:, None, None].type_as(memory).log(), source, past)

    def step(self, pieces: Tensor, state: T5State) -> tuple[Tensor, T5State]:
        length = state.past[0].shape[3] + 1
        bias = self.stack.block[0].layer[0].SelfAttention.compute_bias(length, length)[:, :, -1:]
        # The rows of an input read the source together, like the positions of one text.
        owned = F.one_hot(state.inputs, len(state.padding)).cumsum(0)
        seats = state.inputs, owned.gather(1, state.inputs[:, None])[:, 0] - 1
        grid = len(state.padding), int(owned.max())

        x, past = self.stack.embed_tokens(pieces)[:, None], []
        for block, source, before in zip(self.stack.block, state.source, state.past, strict=True):
            own, cross, feed = block.layer
            attention, normed = own.SelfAttention, own.layer_norm(x)
            latest = self._split(torch.stack([attention.k(normed), attention.v(normed)]))
            past.append(torch.cat([before, latest], dim=3))
            x = x + attention.o(self._attend(attention.q(normed), past[-1], bias))

            attention = cross.EncDecAttention
            queries = attention.q(cross.layer_norm(x))[:, 0]
            seated = queries.new_zeros(*grid, queries.shape[1]).index_put_(seats, queries)
            x = feed(x + attention.o(self._attend(seated, source, state.padding)[seats][:, None]))
        return self.stack.final_layer_norm(x)[:, 0] * self.scale, state._replace(past=past)

    def _attend(self, queries: Tensor, memory: Any, bias: Tensor) -> Tensor:
        # For so few queries, this is quicker than torch's fused attention.
        scores = self._split(queries).float() @ memory[0].float().mT + bias
        return (scores.softmax(-1).type_as(queries) @ memory[1]).transpose(1, 2).flatten(2)

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(-3, -2)
