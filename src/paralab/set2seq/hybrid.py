"""Hybrid decoding (Eq. 3): the translator and set2seq choose each piece together."""

import math
from typing import Any, Literal, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.decoding.step import State, Stepper

# In a product, the log-probability of a piece that set2seq cannot write. It is no veto, so a
# translator that is sure of a rare word can still have it.
FLOOR = -16.0


class HybridState(NamedTuple):
    translator: State
    set2seq: State

    def select(self, rows: Tensor) -> Self:
        return type(self)(self.translator.select(rows), self.set2seq.select(rows))


class Hybrid:
    """P_bt + λ P_ws, or P_bt × P_ws^λ, scaled to sum to 1."""

    def __init__(
        self,
        translator: Stepper,
        set2seq: Stepper,
        weight: float,
        combine: Literal["sum", "product"],
    ) -> None:
        self.translator, self.set2seq = translator, set2seq
        self.weight, self.combine = weight, combine
        self.start_token, self.end_token = translator.start_token, translator.end_token

    def encode(self, source: tuple[Any, Any]) -> HybridState:
        return HybridState(self.translator.encode(source[0]), self.set2seq.encode(source[1]))

    def step(self, tokens: Tensor, state: HybridState) -> tuple[Tensor, HybridState]:
        translated, translator = self.translator.step(tokens, state.translator)
        rebuilt, set2seq = self.set2seq.step(tokens, state.set2seq)
        # A model's output layer may be padded beyond its last piece.
        rebuilt = F.pad(rebuilt, (0, translated.shape[1] - rebuilt.shape[1]), value=-torch.inf)
        if self.combine == "product":
            joint = translated + self.weight * rebuilt.clamp(min=FLOOR)
        else:
            joint = translated.logaddexp(
                rebuilt + (math.log(self.weight) if self.weight else -math.inf)
            )
        return joint.log_softmax(-1), HybridState(translator, set2seq)
