"""A decoder that never completes some sequences of tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from paralab.decoding.step import State, Stepper

Phrases = Sequence[Sequence[int]]


class BanningState(NamedTuple):
    inner: State
    phrases: list[Phrases]  # for each row
    written: list[tuple[int, ...]]

    def select(self, rows: Tensor) -> Self:
        phrases, written = ([own[row] for row in rows.tolist()] for own in self[1:])
        return type(self)(self.inner.select(rows), phrases, written)


class Banning:
    """Its source is the inner model's, and each input's banned phrases."""

    def __init__(self, model: Stepper) -> None:
        self.model, self.start_token, self.end_token = model, model.start_token, model.end_token

    def encode(self, source: tuple[Any, list[Phrases]]) -> BanningState:
        return BanningState(self.model.encode(source[0]), source[1], [()] * len(source[1]))

    def step(self, tokens: Tensor, state: BanningState) -> tuple[Tensor, BanningState]:
        log_probabilities, inner = self.model.step(tokens, state.inner)
        written = [(*own, new) for own, new in zip(state.written, tokens.tolist(), strict=True)]
        for row, (own, phrases) in enumerate(zip(written, state.phrases, strict=True)):
            for *opening, last in filter(None, phrases):
                if own[len(own) - len(opening) :] == tuple(opening):
                    log_probabilities[row, last] = -torch.inf
        return log_probabilities, BanningState(inner, state.phrases, written)
