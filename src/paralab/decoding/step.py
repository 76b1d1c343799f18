"""All that search knows about a model."""

from typing import Any, Protocol, Self

from torch import Tensor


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
