"""A Hugging Face T5's layers, run in a quicker order.

No matrix is multiplied with padding, and all hypotheses of an input share its keys and values.
"""

from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.models.int8 import is_rounded, through
from paralab.models.packing import Packing


class T5State(NamedTuple):
    inputs: Tensor  # [rows]: whose hypothesis each row is
    padding: Tensor  # [inputs, 1, 1, source length]: 0, or minus infinity
    source: list[Tensor]  # each layer's keys and values, [2, inputs, heads, source length, size]
    past: list[Tensor]  # the same of the pieces so far, [steps, 2, earlier rows, heads, size]
    parents: Tensor  # [rows]: each one's earlier row

    def select(self, rows: Tensor) -> Self:
        """The keys and values are copied only once, in the next step."""
        return self._replace(inputs=self.inputs[rows], parents=self.parents[rows])

    def without_ended_inputs(self) -> Self:
        """Those at either end, which takes no copying. The shortest come first, and end first."""
        first, last = map(int, self.inputs.aminmax())
        source, padding = (
            [x[:, first : last + 1] for x in self.source],
            self.padding[first : last + 1],
        )
        return self._replace(inputs=self.inputs - first, padding=padding, source=source)


class T5:
    def __init__(self, model: Any) -> None:
        self.encoder, self.decoder, config = model.get_encoder(), model.get_decoder(), model.config
        self.heads: int = config.num_heads
        scaled = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
        self.scale: float = config.d_model**-0.5 if scaled else 1.0
        self._is_exact = is_rounded(model)  # as in `int8.attend_exactly`

    def encode(self, pieces: Tensor, visible: Tensor, bias: Tensor | None = None) -> Tensor:
        """[batch, length] -> [batch, length, width]. A `bias` replaces that of the positions."""
        stack, own = self.encoder, Packing(visible)
        bias = _positions(stack, pieces.shape[1]) if bias is None else bias
        bias = bias.where(own.visible[:, None, None], -torch.inf)
        x = stack.dropout(stack.embed_tokens(own.pack(pieces)))
        for block in stack.block:
            attend, feed_forward = block.layer
            x = _fed_forward(feed_forward, self._attended(attend, x, own, bias))
        return own.spread(stack.dropout(stack.final_layer_norm(x)))

    def follow(self, memory: Tensor, visible: Tensor, pieces: Tensor, wanted: Tensor) -> Tensor:
        """What the output layer gets after each of `pieces`, or 0 where that is not `wanted`."""
        stack, own, source = self.decoder, Packing(wanted), Packing(visible)
        bias = _positions(stack, pieces.shape[1])
        bias = bias + torch.full_like(bias, -torch.inf).triu(1)
        padding, memory = source.visible[:, None, None].type_as(bias).log(), source.pack(memory)
        x = stack.dropout(stack.embed_tokens(own.pack(pieces)))
        for block in stack.block:
            attend, consult, feed_forward = block.layer
            x, attention = self._attended(attend, x, own, bias), consult.EncDecAttention
            queries = own.spread(attention.q(consult.layer_norm(x)))
            keys, values = map(source.spread, through(memory, attention.k, attention.v))
            mixed = own.pack(self._mixed(attention, queries, keys, values, padding))
            x = _fed_forward(feed_forward, x + consult.dropout(attention.o(mixed)))
        return own.spread(stack.dropout(stack.final_layer_norm(x)) * self.scale)

    def start(self, memory: Tensor, visible: Tensor) -> T5State:
        packing, source = Packing(visible), []
        real, wide = packing.pack(memory), torch.float64 if self._is_exact else torch.float32
        for block in self.decoder.block:
            attention = block.layer[1].EncDecAttention
            both = map(packing.spread, through(real, attention.k, attention.v))
            source.append(torch.stack([self._split(half) for half in both]).to(wide))
        inputs = torch.arange(len(memory), device=memory.device)
        past = [memory.new_empty(0, *layer[..., 0, :].shape) for layer in source]
        return T5State(inputs, visible[:, None, None].to(wide).log(), source, past, inputs)

    def step(self, pieces: Tensor, state: T5State) -> tuple[Tensor, T5State]:
        """It changes the state in place, since a search never goes back to an older one."""
        state, length = state.without_ended_inputs(), len(state.past[0]) + 1
        bias = _positions(self.decoder, length)[:, :, -1:]
        # The rows of an input read the source together, like the positions of one text.
        row_counts = F.one_hot(state.inputs, len(state.padding)).cumsum(0)
        most = int(row_counts.max())
        seats = most * state.inputs + row_counts.gather(1, state.inputs[:, None])[:, 0] - 1

        x = self.decoder.embed_tokens(pieces)
        for number, block in enumerate(self.decoder.block):
            attend, consult, feed_forward = block.layer
            attention, before = attend.SelfAttention, state.past[number]
            queries, *latest = through(attend.layer_norm(x), attention.q, attention.k, attention.v)
            past = state.past[number] = before.new_empty(length, 2, len(x), *before.shape[3:])
            torch.index_select(before, 2, state.parents, out=past[:-1])
            past[-1, 0], past[-1, 1] = (half.view_as(past[-1, 0]) for half in latest)
            x = x + attention.o(self._mixed_few(queries[:, None], past.movedim(0, 3).float(), bias))

            attention = consult.EncDecAttention
            queries = attention.q(consult.layer_norm(x))
            seated = queries.new_zeros(len(state.padding) * most, queries.shape[1])
            seated = seated.index_copy_(0, seats, queries).unflatten(0, (-1, most))
            mixed = self._mixed_few(seated, state.source[number], state.padding)
            x = _fed_forward(feed_forward, x + attention.o(mixed.index_select(0, seats)))
        rows = torch.arange(len(x), device=x.device)
        return self.decoder.final_layer_norm(x) * self.scale, state._replace(parents=rows)

    def _attended(self, layer: Any, x: Tensor, own: Packing, bias: Tensor) -> Tensor:
        """After a layer of self-attention."""
        attention = layer.SelfAttention
        parts = through(layer.layer_norm(x), attention.q, attention.k, attention.v)
        queries, keys, values = map(own.spread, parts)
        mixed = own.pack(self._mixed(attention, queries, keys, values, bias))
        return x + layer.dropout(attention.o(mixed))

    def _mixed(
        self, attention: Any, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
    ) -> Tensor:
        kind = torch.float64 if self._is_exact else queries.dtype
        q, k, v = (self._split(part).to(kind) for part in (queries, keys, values))
        dropout = attention.dropout * attention.training
        mixed = F.scaled_dot_product_attention(q, k, v, bias.to(kind), dropout, scale=1.0)
        return mixed.type_as(queries).transpose(1, 2).flatten(2)

    def _mixed_few(self, queries: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        """A row for each query. For so few, this is quicker than torch's fused attention."""
        scores = self._split(queries).type_as(memory) @ memory[0].mT + bias
        mixed = (scores.softmax(-1) @ memory[1]).type_as(queries)
        return mixed.transpose(1, 2).reshape(-1, queries.shape[-1])

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(-3, -2)


def _positions(stack: Any, length: int) -> Tensor:
    """[1, heads, length, length]."""
    return stack.block[0].layer[0].SelfAttention.compute_bias(length, length)


def _fed_forward(layer: Any, x: Tensor) -> Tensor:
    dense = layer.DenseReluDense
    if not hasattr(dense, "wi_0"):  # the first T5s have no gate
        return layer(x)
    gate, inner = through(layer.layer_norm(x), dense.wi_0, dense.wi_1)
    return x + layer.dropout(dense.wo(dense.dropout(dense.act(gate) * inner)))
