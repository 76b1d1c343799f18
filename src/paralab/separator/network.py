"""A decoder that sees only one vector: an input's meaning, joined to an exemplar's form."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.nets.bottlenecks import Gaussian, Pooling, Quantiser
from paralab.nets.encoder import Encoder
from paralab.nets.layers import DecoderLayer, KeysValues, sinusoids
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import BOS, EOS, PAD, SEP, SLOTS, UNK
from paralab.separator.settings import SeparatorSettings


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
        sentence, exemplar = _halves(source)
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
        x, seen = self.encoder.embed(tokens) + sinusoids(positions, self.width), []
        for i, layer in enumerate(self.layers):
            x, own = layer(x, vector, None, past[i] if past else None)
            seen.append(own)
        return self.norm(x), seen

    def _logits(self, x: Tensor) -> Tensor:
        return F.linear(x, self.encoder.embedding.weight, self.word_bias).float()


class VectorReader(nn.Module):
    """What attention comes to when there is one thing to attend to."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.value = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, vector: Tensor, visible: None) -> Tensor:
        return self.value(vector)[:, None].expand_as(x)


def _halves(source: Tensor) -> tuple[Tensor, Tensor]:
    """What stands before [SEP], and what stands after, each padded."""
    marks = source == SEP
    passed = marks.cumsum(1).bool()
    first, second = (source != PAD) & ~passed, (source != PAD) & passed & ~marks
    return _packed(source, first), _packed(source, second)


def _packed(source: Tensor, chosen: Tensor) -> Tensor:
    lengths = chosen.sum(1)
    places = torch.arange(int(lengths.max()), device=source.device) < lengths[:, None]
    return source.new_full(places.shape, PAD).masked_scatter(places, source[chosen])
