"""An LSTM that a search can step, under any precision."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class Lstm(nn.LSTM):
    """Its memory is one tensor, [rows, 2, layers, width], of which a search can select rows.

    It stays in float32. Under any autocast cuDNN takes float16, where unscaled gradients underflow.
    """

    def __init__(self, inputs: int, width: int, layers: int = 1, both_ways: bool = False) -> None:
        super().__init__(inputs, width, layers, batch_first=True, bidirectional=both_ways)

    def blank(self, rows: int) -> Tensor:
        return next(self.parameters()).new_zeros(rows, 2, self.num_layers, self.hidden_size)

    def follow(self, x: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The state at each position of `x`, and the memory after the last."""
        before = None if memory is None else (*memory.float().permute(1, 2, 0, 3).contiguous(),)
        with torch.autocast(x.device.type, enabled=False):
            states, after = self(x.float(), before)
        return states, torch.stack(after).permute(2, 0, 1, 3)

    def read(self, x: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """As `follow`, from the start, with each row only as far as it is `visible`."""
        packed = pack_padded_sequence(x.float(), visible.sum(1).cpu(), True, enforce_sorted=False)
        with torch.autocast(x.device.type, enabled=False):
            states, after = self(packed)
        states = pad_packed_sequence(states, True, total_length=x.shape[1])[0]
        return states, torch.stack(after).permute(2, 0, 1, 3)
