"""SEPARATOR (Hosking and Lapata, 2021): a decoder that sees one vector, of meaning and form."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.config import StageSettings, require, require_at_least
from paralab.models.transformer import DecoderLayer, Encoder, KeysValues, NetworkSettings, sinusoids
from paralab.models.vocabulary import BOS, EOS, PAD, SEP, SLOTS, UNK

DECAY, COMMITMENT = 0.99, 0.25  # of the codes' moving averages, and the weight of that loss
# The soft assignment's temperature, as a share of the nearest code's distance. At a fixed 1, a
# narrow network's codes all melt into their mean.
SOFTNESS = 0.2
LEAST_USE = 0.01  # inputs in a batch; a code with fewer moves to where an input is


@dataclass
class SeparatorSettings:
    """A network whose decoder sees one vector.

    Args:
        bottleneck: With separated, the vector is a Gaussian meaning and a quantised form. With the
            others there is no exemplar: an autoencoder, a VAE or a VQ-VAE.
        heads: Heads of the pooling; they must divide the network's width.
        form_heads: Those of them that hold the form.
        groups: Parts of the quantised vector, each with its own codes.
        codes: Codes in each group.
        kl_warm_up: The KL term weighs nothing for this many batches, and 1 after twice as many.
        masking: The share of the decoder's input words that training hides.
        embeddings: A Hugging Face model whose word vectors are used, frozen. With null, they
            are learned.
        predictor: The stage that learns to predict a paraphrase's form codes.
        predictor_width: The inner size of that predictor.
    """

    bottleneck: Literal["separated", "none", "gaussian", "quantised"] = "separated"
    heads: int = 8
    form_heads: int = 2
    groups: int = 4
    codes: int = 256
    kl_warm_up: int = 400
    masking: float = 0.2
    embeddings: str | None = None
    predictor: StageSettings = field(default_factory=lambda: StageSettings(steps=200))
    predictor_width: int = 512

    def __post_init__(self) -> None:
        require_at_least(1, self, but=["masking"])
        require(0 <= self.masking < 1, "masking must be at least 0 and below 1")
        require(self.form_heads < self.heads, "form_heads must be below heads")

    def quantised_width(self, size: NetworkSettings) -> int:
        """It also checks that the vector can be cut up as is asked."""
        require(size.width % self.heads == 0, "separator.heads must divide network.width")
        heads = {"separated": self.form_heads, "quantised": self.heads}.get(self.bottleneck, 0)
        width = heads * size.width // self.heads
        require(width % self.groups == 0, f"separator.groups must divide {width} dimensions")
        return width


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


class VectorReader(nn.Module):
    """What attention comes to when there is one thing to attend to."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.value = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, vector: Tensor, visible: None) -> Tensor:
        return self.value(vector)[:, None].expand_as(x)


class SeparatorState(NamedTuple):
    vector: Tensor  # [rows, width]
    banned: Tensor  # [rows, tokens]
    past: list[KeysValues]  # for each layer; empty before the first step

    def select(self, rows: Tensor) -> Self:
        return type(self)(self.vector[rows], self.banned[rows], [x[rows] for x in self.past])


class Separator(nn.Module):
    """A row of a source is a sentence, and then perhaps [SEP] and an exemplar.

    Without an exemplar, the form is the one that the predictor expects of a paraphrase.
    """

    start_token, end_token = BOS, EOS

    def __init__(self, tokens: int, size: NetworkSettings, settings: SeparatorSettings) -> None:
        super().__init__()
        self.settings, self.width = settings, size.width
        self.form_width = settings.quantised_width(size)
        self.encoder, self.pooling = Encoder(tokens, size), Pooling(size.width, settings.heads)
        self.meaning = self.form = self.predictor = None
        if settings.bottleneck in ("separated", "gaussian"):
            self.meaning = Gaussian(size.width - self.form_width, settings.kl_warm_up)
        if self.form_width:
            self.form = Quantiser(self.form_width, settings.groups, settings.codes)
        if settings.bottleneck == "separated":
            inner, codes = settings.predictor_width, settings.groups * settings.codes
            self.predictor = nn.Sequential(
                *(nn.Linear(size.width, inner), nn.ReLU(), nn.Linear(inner, inner), nn.ReLU()),
                *(nn.Linear(inner, codes), nn.Unflatten(1, (settings.groups, -1))),
            ).requires_grad_(False)  # it has a stage of its own
        self.layers = nn.ModuleList(
            DecoderLayer(size, VectorReader(size.width)) for _ in range(size.decoder_layers)
        )
        self.norm, self.word_bias = nn.LayerNorm(size.width), nn.Parameter(torch.zeros(tokens))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target token. In training each also bears its row's penalties."""
        vector, penalty = self.bottleneck(source)
        before = target[:, :-1]
        if self.training:
            hidden = torch.rand(before.shape, device=before.device) < self.settings.masking
            before = before.masked_fill(hidden, UNK)
        x, _ = self._decode(F.pad(before, (1, 0), value=BOS), vector, [])
        real = target != PAD
        losses = F.cross_entropy(self._logits(x[real]), target[real], reduction="none")
        losses = losses.new_zeros(target.shape).masked_scatter(real, losses)
        return losses + self.training * penalty[:, None] * real

    def encode(self, source: tuple[Tensor, Tensor | None]) -> SeparatorState:
        """The rows, and any noise for the Gaussian."""
        tokens, noise = source
        banned = tokens.new_zeros((len(tokens), len(self.word_bias)), dtype=torch.bool)
        banned[:, -SLOTS:] = True  # but for those that stand for a word of this row
        banned.scatter_(1, tokens, False)[:, [PAD, BOS, SEP, UNK]] = True
        return SeparatorState(self.bottleneck(tokens, noise)[0], banned, [])

    def step(self, tokens: Tensor, state: SeparatorState) -> tuple[Tensor, SeparatorState]:
        x, past = self._decode(tokens[:, None], state.vector, state.past)
        logits = self._logits(x[:, 0]).masked_fill(state.banned, -torch.inf)
        return logits.log_softmax(-1), state._replace(past=past)

    def pool(self, tokens: Tensor) -> Tensor:
        """A sentence's vector: its meaning, and then its form."""
        return self.pooling(self.encoder(tokens), tokens != PAD)

    def form_codes(self, tokens: Tensor) -> Tensor:
        assert self.form
        return self.form.nearest(self.pool(tokens)[:, -self.form_width :])

    def bottleneck(self, source: Tensor, noise: Tensor | None = None) -> tuple[Tensor, Tensor]:
        sentence, exemplar = halves(source)
        pooled = self.pool(sentence)
        meaning, form = pooled.tensor_split([self.width - self.form_width], dim=1)
        kl = commitment = pooled.new_zeros(len(pooled))
        if self.meaning:
            meaning, kl = self.meaning(meaning, noise)
        if self.form and self.predictor:
            form = self.form.lookup(self.predictor(pooled).argmax(-1))
            if (shown := (exemplar != PAD).any(1)).any():
                form = form.index_put((shown,), self.pool(exemplar[shown])[:, -self.form_width :])
        if self.form:
            form, commitment = self.form(form)
        return torch.cat([meaning, form], dim=1), kl + commitment

    def _decode(
        self, tokens: Tensor, vector: Tensor, past: list[KeysValues]
    ) -> tuple[Tensor, list[KeysValues]]:
        done = past[0].shape[3] if past else 0
        positions = done + torch.arange(tokens.shape[1], device=tokens.device)
        x, updated = self.encoder.embed(tokens) + sinusoids(positions, self.width), []
        for i, layer in enumerate(self.layers):
            x, keys_values = layer(x, vector, None, past[i] if past else None)
            updated.append(keys_values)
        return self.norm(x), updated

    def _logits(self, x: Tensor) -> Tensor:
        return F.linear(x, self.encoder.embedding.weight, self.word_bias).float()


def halves(source: Tensor) -> tuple[Tensor, Tensor]:
    """What stands before [SEP], and what stands after, each padded."""
    marks = source == SEP
    passed = marks.cumsum(1).bool()
    first, second = (source != PAD) & ~passed, (source != PAD) & passed & ~marks
    return packed(source, first), packed(source, second)


def packed(source: Tensor, chosen: Tensor) -> Tensor:
    """Each row's chosen tokens, moved up to its start."""
    lengths = chosen.sum(1)
    places = torch.arange(int(lengths.max()), device=source.device) < lengths[:, None]
    return source.new_full(places.shape, PAD).masked_scatter(places, source[chosen])
