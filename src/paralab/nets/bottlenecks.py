"""Ways to press a sentence into one vector. Each gives the vector, and a penalty for each row."""

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor, nn

DECAY, COMMITMENT = 0.99, 0.25
# The soft assignment's temperature, as a share of the nearest code's distance. At a fixed 1, a
# narrow network's codes all melt into their mean.
SOFTNESS = 0.2
LEAST_USE = 0.01  # inputs in a batch; a code with fewer moves to where an input is


class Pooling(nn.Module):
    """Each head attends over the sentence, and fills its own slice of the vector."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention, self.values = nn.Linear(width, heads, bias=False), nn.Linear(width, width)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        """[batch, length, width] -> [batch, width]."""
        weights = self.attention(x).masked_fill(~visible[..., None], -torch.inf).softmax(1)
        values = self.values(x).unflatten(-1, (weights.shape[-1], -1))
        pooled = (weights[..., None] * values).sum(1).float()
        return F.layer_norm(pooled, pooled.shape[-1:]).flatten(1)


class Gaussian(nn.Module):
    """The KL term weighs nothing for `warm_up` batches, and 1 after twice as many."""

    batches: Tensor

    def __init__(self, width: int, warm_up: int) -> None:
        super().__init__()
        self.warm_up = warm_up
        self.mean, self.log_variance = nn.Linear(width, width), nn.Linear(width, width)
        nn.init.constant_(self.log_variance.bias, -4.0)  # or noise drowns the first updates
        self.register_buffer("batches", torch.tensor(0))

    def forward(self, x: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Training draws its own noise. Otherwise there is none, unless it is given."""
        mean, log_variance = self.mean(x).float(), self.log_variance(x).float()
        if self.training:
            noise = torch.randn_like(mean)
            self.batches += 1
        kl = (mean**2 + log_variance.exp() - log_variance - 1).mean(1) / 2
        sample = mean if noise is None else mean + noise * (log_variance / 2).exp()
        return sample, kl * (self.batches / self.warm_up - 1).clamp(0, 1)


class Quantiser(nn.Module):
    """Each group of dimensions takes one of its own codes, which follow moving averages."""

    sums: Tensor
    counts: Tensor

    def __init__(self, width: int, groups: int, codes: int) -> None:
        super().__init__()
        self.register_buffer("sums", LEAST_USE * torch.randn(groups, codes, width // groups))
        self.register_buffer("counts", torch.full((groups, codes), LEAST_USE))

    @property
    def codebook(self) -> Tensor:
        return self.sums / self.counts[..., None]

    def nearest(self, x: Tensor) -> Tensor:
        """[batch, width] -> [batch, groups]."""
        return self._distances(x).argmin(-1)

    def lookup(self, codes: Tensor) -> Tensor:
        """[batch, groups] -> [batch, width]."""
        return self._mix(F.one_hot(codes, self.counts.shape[1]).float())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        if self.training:
            distances = self._distances(x.detach())
            shares = (-distances / (SOFTNESS * distances.amin(-1, keepdim=True) + 1e-6)).softmax(-1)
            quantised = self._mix(shares)
            self._follow(x.detach(), shares)
        else:
            quantised = self.lookup(self.nearest(x))
        return x + (quantised - x).detach(), COMMITMENT * (x - quantised).square().mean(1)

    def _distances(self, x: Tensor) -> Tensor:
        return (x.unflatten(1, (len(self.counts), 1, -1)) - self.codebook).square().sum(-1)

    def _mix(self, shares: Tensor) -> Tensor:
        return (shares[..., None] * self.codebook).sum(2).flatten(1)

    def _follow(self, x: Tensor, shares: Tensor) -> None:
        x = x.unflatten(1, (len(self.counts), 1, -1))
        sums, counts = (shares[..., None] * x).sum(0), shares.sum(0)
        if dist.is_initialized():
            dist.all_reduce(sums)
            dist.all_reduce(counts)
        self.sums.lerp_(sums, 1 - DECAY)
        self.counts.lerp_(counts, 1 - DECAY)
        # Or the first code to win would take every input. DDP spreads the first process's draw.
        unused = self.counts < LEAST_USE
        fresh = x[torch.randint(len(x), counts.shape[1:]), :, 0].transpose(0, 1)
        fresh = fresh + torch.randn_like(fresh) / 100
        self.sums[unused], self.counts[unused] = 2 * LEAST_USE * fresh[unused], 2 * LEAST_USE
