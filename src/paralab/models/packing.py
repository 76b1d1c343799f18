"""A padded batch as a list of its real tokens, so that only attention works on padding."""

from torch import Tensor


class Packing:
    def __init__(self, visible: Tensor) -> None:
        """`visible`, [batch, length], is false at padding."""
        self.visible = visible.bool()
        self._places = self.visible.flatten().nonzero()[:, 0]

    def pack(self, x: Tensor) -> Tensor:
        """[batch, length, ...] -> [tokens, ...]."""
        return x.flatten(0, 1).index_select(0, self._places)

    def spread(self, x: Tensor) -> Tensor:
        """The reverse, with zeros for padding."""
        whole = x.new_zeros(self.visible.numel(), *x.shape[1:]).index_copy_(0, self._places, x)
        return whole.unflatten(0, self.visible.shape)
