"""Linear layers in 8 bits, which a CPU runs several times as quickly as float32.

Each input row has a scale of its own, and sums of integers are exact, so a row's output is the same
in any batch. But rounding turns the least difference in an input into a large one. So all else in
the network must be as exact: see `attend_exactly`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.pytorch_utils import Conv1D

from paralab.models.pretrained import is_recurrent

LEAST_WIDTH = 128  # a narrower matrix costs more to round its inputs than it saves
MIDDLE = 128  # the kernel reads unsigned bytes, in which this stands for 0
OUTLIERS, SHORTLIST = 16, 24
BLOCK = 64  # rows rounded at once. Whole matrices' temporaries leave gigabytes of holes in the heap


def runs_on(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


class Rounded(NamedTuple):
    """An input in bytes."""

    steps: Tensor  # [rows, width]
    units: Tensor  # [rows, 1]: what a step of 1 stands for
    shape: Sequence[int]  # of the rows

    @classmethod
    def of(cls, x: Tensor) -> Self:
        rows = x.reshape(-1, x.shape[-1])
        units = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp_(min=1e-30).div_(127)
        steps = (rows / units).add_(MIDDLE + 0.5).short().byte()  # thrice as quick in two casts
        return cls(steps, units, x.shape[:-1])


class Weights(NamedTuple):
    """A matrix in bytes.

    A few neurons of a feed-forward layer are far larger than the rest, and so are the weights that
    read them. They would coarsen every scale, so they are left out of the rounding, as in
    LLM.int8() (Dettmers et al. 2022).
    """

    steps: Tensor  # [outputs, inputs]
    scales: Tensor  # [outputs]
    outliers: Tensor  # the numbers of those inputs
    unrounded: Tensor  # their weights, [outliers, outputs]

    @classmethod
    @torch.no_grad()
    def of(cls, weight: Tensor) -> Self:
        outputs, inputs = weight.shape
        blocks, outliers = weight.split(BLOCK), torch.zeros(0, dtype=torch.long)
        if inputs >= 2 * outputs:
            peaks = [(b / b.mean(1, True).clamp(min=1e-30)).amax(0) for b in map(torch.abs, blocks)]
            outliers = torch.stack(peaks).amax(0).topk(OUTLIERS).indices
        steps, scales = torch.empty(outputs, inputs, dtype=torch.int8), weight.new_empty(outputs)
        for block, step, scale in zip(blocks, steps.split(BLOCK), scales.split(BLOCK), strict=True):
            block = block.index_fill(1, outliers, 0)
            # AVX2 adds the products of two neighbours in 16 bits, which hold 255 times 128. So it
            # is the largest such pair that sets a scale, and not the largest weight.
            sizes = F.pad(block.abs(), (0, inputs % 2))
            scale.copy_((sizes[:, ::2] + sizes[:, 1::2]).amax(1).clamp(min=1e-30) / 127)
            step.copy_(block.div_(scale[:, None]).round_())
        return cls(steps, scales, outliers, weight.T[outliers].contiguous())


class Int8Linear(nn.Module):
    """It is oneDNN's product. Its 1×1 convolution would pack the weights anew for few rows."""

    weight = None  # transformers asks for its dtype

    def __init__(self, weights: Weights, bias: Tensor | None = None) -> None:
        super().__init__()
        steps, self._scales, self.outliers, unrounded = weights
        self._unrounded, self._bias = unrounded.double(), None if bias is None else bias.detach()
        self._inputs, self._zeros = steps.shape[1], torch.zeros(len(steps), dtype=torch.long)
        self._offsets = -MIDDLE * steps.sum(1, dtype=torch.int32) * self._scales
        self._packed = torch.ops.onednn.qlinear_prepack(steps, None)

    def __reduce__(self) -> tuple[Any, ...]:
        """For copies and other processes. Packed weights can be read only by multiplying."""
        each_input = torch.eye(self._inputs, dtype=torch.uint8)
        steps = self._product(each_input, torch.ones_like(self._scales), None).T.char().contiguous()
        weights = Weights(steps, self._scales, self.outliers, self._unrounded.float())
        return type(self), (weights, self._bias)

    def forward(self, x: Tensor) -> Tensor:
        if not len(self.outliers):
            return self.times(Rounded.of(x))
        apart = x.index_select(-1, self.outliers).double() @ self._unrounded
        return self.times(Rounded.of(x.index_fill(-1, self.outliers, 0))).add_(apart.float())

    def times(self, x: Rounded) -> Tensor:
        if not len(x.units):
            return x.units.new_empty(*x.shape, len(self._scales))
        found = self._product(x.steps, self._scales, self._offsets).mul_(x.units)
        return (found if self._bias is None else found.add_(self._bias)).view(*x.shape, -1)

    def _product(self, rows: Tensor, scales: Tensor, offsets: Tensor | None) -> Tensor:
        weights = self._packed, scales, self._zeros, offsets
        as_floats: Any = 1.0, 0, torch.float32, "none", [], ""
        return torch.ops.onednn.qlinear_pointwise(rows, 1.0, 0, *weights, *as_floats)


class ShortlistedOutput:
    """An output layer. Its rounding errs more than all the rest, so it only picks the likeliest
    pieces, whose logits are then computed in full."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.weight, self._rounded = weight, Int8Linear(Weights.of(weight), bias)
        self.bias = weight.new_zeros(len(weight)) if bias is None else bias

    def __call__(self, states: Tensor) -> Tensor:
        logits = self._rounded(states)
        best = logits.topk(min(SHORTLIST, len(self.weight)), sorted=False).indices
        exact = (F.embedding(best, self.weight) @ states[..., None])[..., 0] + self.bias[best]
        return logits.scatter_(-1, best, exact)


def through(x: Tensor, *layers: Any) -> list[Tensor]:
    """Each layer's output. If they are in 8 bits, their input is rounded only once."""
    if not all(isinstance(layer, Int8Linear) and not len(layer.outliers) for layer in layers):
        return [layer(x) for layer in layers]
    rounded = Rounded.of(x)
    return [layer.times(rounded) for layer in layers]


def matrices(model: Any) -> dict[str, Tensor]:
    """The weights that are worth rounding, [outputs, inputs], by layer. Not the output layer's.

    There are none in a model that cannot be made exact: a recurrent one, or a sequence-to-sequence
    one whose attention is all its own.
    """
    config = model.config
    attends = config._attn_implementation == "sdpa" or config.model_type == "t5"
    if is_recurrent(model) or (config.is_encoder_decoder and not attends):
        return {}
    output = model.get_output_embeddings()
    return {
        name: layer.weight.T if type(layer) is Conv1D else layer.weight  # as GPT-2 keeps them
        for name, layer in model.named_modules()
        if type(layer) in (nn.Linear, Conv1D) and layer is not output
        if min(layer.weight.shape) >= LEAST_WIDTH
    }


def put(model: Any, name: str, weights: Weights) -> None:
    model.set_submodule(name, Int8Linear(weights, model.get_submodule(name).bias))


def round_layers(model: Any) -> None:
    weights = matrices(model)
    for name in list(weights):
        put(model, name, Weights.of(weights.pop(name)))


def is_rounded(model: nn.Module) -> bool:
    return any(isinstance(layer, Int8Linear) for layer in model.modules())


def attend_exactly(model: Any) -> None:
    """Padding changes the order of attention's sums. In float64, float32 shows no trace of it."""
    if model.config._attn_implementation == "sdpa":
        model.set_attn_implementation(_EXACT)


def _exact_attention(module: nn.Module, *arguments: Any, **options: Any) -> tuple[Tensor, None]:
    def wide(value: Any) -> Any:
        return value.double() if isinstance(value, Tensor) and value.is_floating_point() else value

    options = {name: wide(value) for name, value in options.items()}
    return AttentionInterface()["sdpa"](module, *map(wide, arguments), **options)[0].float(), None


_EXACT = "paralab_float64"
AttentionInterface.register(_EXACT, _exact_attention)
AttentionMaskInterface.register(_EXACT, AttentionMaskInterface()["sdpa"])
