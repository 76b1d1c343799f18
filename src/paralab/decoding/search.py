"""Greedy search, beam search and sampling: one loop, and three ways to extend its hypotheses."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from paralab.decoding.settings import SearchSettings
from paralab.decoding.step import Stepper


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the start and end tokens
    log_probability: float

    @property
    def likelihood(self) -> float:
        """The probability per token."""
        return math.exp(self.log_probability / (len(self.tokens) + 1))


@torch.inference_mode()
def search(
    model: Stepper,
    source: Any,
    limits: Tensor,
    settings: SearchSettings,
    generator: torch.Generator | None = None,
) -> list[list[Hypothesis]]:
    """The hypotheses of each input, best first.

    `limits`, [inputs], bounds their lengths, the end token included. One that has not ended by
    then is dropped: a cut sentence is never returned.
    """
    inputs, device = len(limits), limits.device
    width = 1 if settings.strategy == "greedy" else settings.width
    # Input i owns places i * width onwards. Only unfinished places have a row in the state.
    first_place = torch.arange(inputs, device=device) * width
    limits = limits.repeat_interleave(width)
    tokens = torch.full((inputs * width, 1), model.start_token, device=device)
    scores = torch.full((inputs * width,), -torch.inf, device=device)
    scores[first_place] = 0
    lengths = torch.zeros_like(scores)
    live = scores == 0
    state = model.encode(source)

    while True:
        log_probabilities, state = model.step(tokens[live, -1], state)
        proposed, costs = _propose(log_probabilities, width, settings, generator)
        # A finished hypothesis has one continuation: itself, at no cost.
        following = tokens.new_full((len(tokens), width), model.end_token)
        totals = scores.new_full((len(tokens), width), -torch.inf)
        totals[:, 0] = scores
        following[live], totals[live] = proposed, scores[live, None] + costs
        lengths = lengths + live

        if settings.strategy == "sample" and tokens.shape[1] > 1:
            chosen = torch.arange(len(tokens), device=device) * width  # each goes its own way
        else:
            ranks = totals / lengths.clamp(min=1)[:, None] ** settings.length_penalty
            best = ranks.view(inputs, -1).topk(width).indices
            chosen = (best + first_place[:, None] * width).flatten()
        parents = chosen // width
        rows = (live.cumsum(0) - 1)[parents]
        tokens = torch.cat([tokens[parents], following.flatten()[chosen, None]], dim=1)
        scores, lengths = totals.flatten()[chosen], lengths[parents]

        unfinished = tokens[:, -1] != model.end_token
        scores = scores.masked_fill(unfinished & (lengths >= limits), -torch.inf)
        live = unfinished & scores.isfinite()
        if not live.any():
            break
        state = state.select(rows[live])

    order = (scores / lengths.clamp(min=1) ** settings.length_penalty).view(inputs, -1)
    places = order.argsort(descending=True, stable=True) + first_place[:, None]
    written, ends, final = tokens.tolist(), lengths.long().tolist(), scores.tolist()
    return [
        [Hypothesis(written[p][1 : ends[p]], final[p]) for p in own if final[p] > -torch.inf]
        for own in places.tolist()
    ]


def _propose(
    log_probabilities: Tensor,
    count: int,
    settings: SearchSettings,
    generator: torch.Generator | None,
) -> tuple[Tensor, Tensor]:
    """Next tokens for each row, and their log-probabilities: [rows, count] each."""
    if settings.strategy == "sample":
        weights = (log_probabilities / settings.temperature).softmax(-1)
        proposed = weights.multinomial(count, replacement=True, generator=generator)
        return proposed, log_probabilities.gather(1, proposed)
    missing = max(0, count - log_probabilities.shape[1])
    best = torch.nn.functional.pad(log_probabilities, (0, missing), value=-torch.inf).topk(count)
    return best.indices, best.values
