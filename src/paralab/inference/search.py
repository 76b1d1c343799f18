"""Search over any model that can take a step: greedy, beams, sampling, DiPS and forced decoding."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.errors import ParalabError
from paralab.inference.settings import SearchSettings
from paralab.models.copying import Rows
from paralab.models.vocabulary import pad

Tokens = Sequence[int]

DIPS_ORDERS = range(1, 4)
POOL = 3  # DiPS's candidates for each place in the beam
# DiPS is blind to likelihood, so a token is offered only at these odds against the best.
LEAST_ODDS = 0.05


class State(Protocol):
    """What a model keeps between steps, such as keys and values; a row for each hypothesis."""

    def select(self, rows: Tensor) -> Self:
        """The state of these rows, which may repeat."""


class Stepper(Protocol):
    start_token: int
    end_token: int

    def encode(self, source: Any) -> State:
        """The state before the first step, a row for each input."""

    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, State]:
        """Log-probabilities of what follows each row's last token: [rows] -> [rows, vocabulary]."""


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the start and end tokens
    log_probability: float

    @property
    def likelihood(self) -> float:
        """The probability per token."""
        return math.exp(self.log_probability / (len(self.tokens) + 1))


class Dips:
    """Chooses one input's beam at each step. `vectors` has a row for each token."""

    def __init__(self, source: Tokens, vectors: Tensor) -> None:
        self._grams, unit = _grams(source), F.normalize(vectors.float(), dim=1)
        known = [token for token in source if token >= 0] or [0]
        # exp(-distance²) from each token to the nearest of the source's.
        self._nearness = (2 * (unit @ unit[known].T).amax(1) - 2).exp().tolist()

    def choose(
        self, pool: Sequence[Tokens], kept: list[int], size: int, weight: float
    ) -> list[int]:
        """Adds to `kept`, greedily, what most raises weight × fidelity + (1 - weight) × diversity.

        Each of the four terms is scaled to lie from 0 to 1.
        """
        grams = list(map(_grams, pool))
        all_grams = len(set().union(*grams)) or 1
        overlap = [len(ngrams & self._grams) / (len(ngrams) or 1) for ngrams in grams]
        nearness = [sum(self._nearness[t] for t in tokens) / (len(tokens) or 1) for tokens in pool]
        coverage = [sum(_dice(ngrams, other) for other in grams) / len(pool) for ngrams in grams]

        def value(chosen: list[int]) -> float:
            fidelity = sum(math.sqrt(sum(x[i] for i in chosen) / size) for x in (overlap, nearness))
            distinct = len(set().union(*(grams[i] for i in chosen))) / all_grams
            diversity = distinct + sum(coverage[i] for i in chosen) / size
            return weight * fidelity + (1 - weight) * diversity

        chosen = list(kept)
        while len(chosen) < min(size, len(pool)):
            left = (i for i in range(len(pool)) if i not in chosen)
            chosen.append(max(left, key=lambda i: value([*chosen, i])))
        return chosen


def _grams(tokens: Tokens) -> set[tuple[int, ...]]:
    return {tuple(tokens[i : i + n]) for n in DIPS_ORDERS for i in range(len(tokens) - n + 1)}


def _dice(first: set[tuple[int, ...]], second: set[tuple[int, ...]]) -> float:
    return 2 * len(first & second) / (len(first) + len(second) or 1)


@torch.inference_mode()
def search(
    model: Stepper,
    source: Any,
    limits: Tensor,
    settings: SearchSettings,
    generator: torch.Generator | None = None,
    dips: Sequence[Dips] | None = None,
) -> list[list[Hypothesis]]:
    """The hypotheses of each input, best first.

    `limits`, [inputs], bounds their lengths, the end token included. One that has not ended by
    then is dropped: a cut sentence is never returned. `dips` has a chooser for each input.
    A `source` that is already encoded, as `Rows`, is taken as it is.
    """
    if settings.strategy == "dips" and not dips:
        raise ParalabError("The strategy dips needs a model that was trained on paraphrase pairs.")
    inputs, device = len(limits), limits.device
    width = 1 if settings.strategy == "greedy" else settings.width
    # Input i owns places i * width onwards. Only unfinished places have a row in the state,
    # and samples that agree so far have the same one.
    first_place = torch.arange(inputs, device=device) * width
    limits = limits.repeat_interleave(width)
    tokens = torch.full((inputs * width, 1), model.start_token, device=device)
    scores = torch.full((inputs * width,), -torch.inf, device=device)
    scores[first_place] = 0
    lengths = torch.zeros_like(scores)
    live = scores == 0
    places = torch.arange(len(tokens), device=device)
    rows, latest = places // width, tokens[first_place, 0]
    state: State = source if isinstance(source, Rows) else model.encode(source)

    while True:
        log_probabilities, state = model.step(latest, state)
        proposed, costs = _propose(log_probabilities, width, settings, generator)
        # A finished hypothesis has one continuation: itself, at no cost.
        following = tokens.new_full((len(tokens), width), model.end_token)
        totals = scores.new_full((len(tokens), width), -torch.inf)
        totals[:, 0] = scores
        following[live], totals[live] = proposed[rows[live]], scores[live, None] + costs[rows[live]]
        lengths = lengths + live

        if settings.strategy == "sample" and tokens.shape[1] > 1:
            chosen = places * width + places % width * live  # each goes its own way
        else:
            ranks = totals / lengths.clamp(min=1)[:, None] ** settings.length_penalty
            best = ranks.view(inputs, -1).topk(width).indices
            if dips:
                unlikely = totals < totals.amax(1, keepdim=True) + math.log(LEAST_ODDS)
                ranks[unlikely] = totals[unlikely] = -torch.inf
                best = _diverse(dips, ranks, tokens, following, live, model.end_token, settings)
            chosen = (best + first_place[:, None] * width).flatten()
        parents = chosen // width
        tokens = torch.cat([tokens[parents], following.flatten()[chosen, None]], dim=1)
        scores, lengths = totals.flatten()[chosen], lengths[parents]

        unfinished = tokens[:, -1] != model.end_token
        scores = scores.masked_fill(unfinished & (lengths >= limits), -torch.inf)
        live = unfinished & scores.isfinite()
        if not live.any():
            break
        rows, size = rows[parents], log_probabilities.shape[1]
        branches, rows[live] = (rows * size + tokens[:, -1])[live].unique(return_inverse=True)
        latest, state = branches % size, state.select(branches // size)

    order = (scores / lengths.clamp(min=1) ** settings.length_penalty).view(inputs, -1)
    ranked = order.argsort(descending=True, stable=True) + first_place[:, None]
    written, ends, final = tokens.tolist(), lengths.long().tolist(), scores.tolist()
    return [
        [Hypothesis(written[p][1 : ends[p]], final[p]) for p in beam if final[p] > -torch.inf]
        for beam in ranked.tolist()
    ]


def _propose(
    log_probabilities: Tensor,
    count: int,
    settings: SearchSettings,
    generator: torch.Generator | None,
) -> tuple[Tensor, Tensor]:
    """Next tokens for each row, and their log-probabilities: [rows, count] each."""
    if settings.strategy == "sample":
        # Every row takes the same evenly spread draws, so a text's samples are varied, and do not
        # depend on the texts beside it.
        slices = torch.randperm(count, generator=generator)
        draws = ((slices + torch.rand(count, generator=generator)) / count).clamp(max=1 - 1e-6)
        bounds = (log_probabilities / settings.temperature).softmax(-1).cumsum(-1)
        proposed = torch.searchsorted(bounds, bounds[:, -1:] * draws.to(bounds.device), right=True)
        return proposed, log_probabilities.gather(1, proposed)
    if (missing := count - log_probabilities.shape[1]) > 0:
        log_probabilities = F.pad(log_probabilities, (0, missing), value=-torch.inf)
    best = log_probabilities.topk(count)
    return best.indices, best.values


def _diverse(
    dips: Sequence[Dips],
    ranks: Tensor,
    tokens: Tensor,
    following: Tensor,
    live: Tensor,
    end: int,
    settings: SearchSettings,
) -> Tensor:
    """Of each input's width² continuations, the next beam. What has ended keeps its place."""
    width, chosen = ranks.shape[1], []
    ended = (~live[:, None] & ranks.isfinite()).view(len(dips), -1)
    ranks, following = ranks.view(len(dips), -1), following.view(len(dips), -1)
    order = ranks.masked_fill(ended, torch.inf).argsort(descending=True, stable=True).tolist()
    for i, chooser in enumerate(dips):
        pool = order[i][: min(POOL * width, int(ranks[i].isfinite().sum()))]
        rows = ([*tokens[i * width + p // width, 1:].tolist(), int(following[i, p])] for p in pool)
        texts = [[token for token in row if token != end] for row in rows]
        picked = chooser.choose(texts, list(range(ended[i].sum())), width, settings.fidelity)
        chosen.append([pool[k] for k in picked] + order[i][len(pool) : width])
    return tokens.new_tensor(chosen)


@torch.inference_mode()
def forced_losses(
    model: Stepper, source: Any, inputs: Tensor, outputs: Sequence[Sequence[int]]
) -> list[float]:
    """Each output's cross-entropy per token, given the input whose number `inputs` holds.

    An output ends with its end token. A negative token is read, but not scored.
    """
    tokens, lengths = pad(outputs).to(inputs.device), inputs.new_tensor(list(map(len, outputs)))
    totals = torch.zeros(len(outputs), device=inputs.device)
    rows, state = inputs.clone(), model.encode(source)
    latest = inputs.new_full((int(inputs.max()) + 1,), model.start_token)
    for position, token in enumerate(tokens.T):
        log_probabilities, state = model.step(latest, state)
        scored = (position < lengths) & (token >= 0)
        totals[scored] -= log_probabilities[rows[scored], token[scored]]
        if (live := position + 1 < lengths).any():
            branches = torch.stack([rows, token])[:, live]
            (parents, latest), rows[live] = branches.unique(dim=1, return_inverse=True)
            state = state.select(parents)
    return (totals / (tokens > 0).sum(1)).tolist()
