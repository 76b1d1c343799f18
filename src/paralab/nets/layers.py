"""Pre-norm Transformer layers. torch's own cannot keep keys and values between steps."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.nets.settings import NetworkSettings

# Keys and values, stacked: [batch, 2, heads, length, width / heads].
KeysValues = Tensor


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """[...] positions -> [..., width] vectors."""
    rates = 1000.0 ** -torch.linspace(0, 1, width // 2, device=positions.device)
    angles = positions[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Attention(nn.Module):
    def __init__(self, size: NetworkSettings) -> None:
        super().__init__()
        self.heads = size.heads
        self.query = nn.Linear(size.width, size.width, bias=False)
        self.key_value = nn.Linear(size.width, 2 * size.width, bias=False)
        self.out = nn.Linear(size.width, size.width, bias=False)

    def keys_values(self, x: Tensor) -> KeysValues:
        return self.key_value(x).unflatten(-1, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(
        self, x: Tensor, seen: KeysValues, visible: Tensor | None = None, causal: bool = False
    ) -> Tensor:
        """x: [batch, length, width]. visible: [batch, keys], false at padding."""
        query = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        mask = None if visible is None else visible[:, None, None]
        keys, values = seen.unbind(1)
        mixed = F.scaled_dot_product_attention(query, keys, values, mask, is_causal=causal)
        return self.out(mixed.transpose(1, 2).flatten(2))


def feed_forward(size: NetworkSettings) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(size.width),
        nn.Linear(size.width, size.feedforward, bias=False),
        nn.ReLU(inplace=True),
        nn.Linear(size.feedforward, size.width, bias=False),
    )


class EncoderLayer(nn.Module):
    def __init__(self, size: NetworkSettings) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(size.width), Attention(size)
        self.feed_forward = feed_forward(size)
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        normed = self.norm(x)
        x = x + self.dropout(self.attention(normed, self.attention.keys_values(normed), visible))
        return x + self.dropout(self.feed_forward(x))


class DecoderLayer(nn.Module):
    def __init__(self, size: NetworkSettings, reader: nn.Module | None = None) -> None:
        """A `reader` takes the place of attention over the source, and needs no query."""
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(size.width), Attention(size)
        self.source_norm = nn.Identity() if reader else nn.LayerNorm(size.width)
        self.source_attention: Any = reader or Attention(size)
        self.feed_forward = feed_forward(size)
        self.dropout = nn.Dropout(size.dropout)

    def forward(
        self, x: Tensor, source: Tensor, visible: Tensor | None, past: KeysValues | None
    ) -> tuple[Tensor, KeysValues]:
        """Decode a whole prefix, or, given the `past`, one more position."""
        normed = self.norm(x)
        seen = self.attention.keys_values(normed)
        if past is not None:
            seen = torch.cat([past, seen], dim=3)
        x = x + self.dropout(self.attention(normed, seen, causal=past is None))
        x = x + self.dropout(self.source_attention(self.source_norm(x), source, visible))
        return x + self.dropout(self.feed_forward(x)), seen
