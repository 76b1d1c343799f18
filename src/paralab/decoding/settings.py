"""How paraphrases are searched for."""

from dataclasses import dataclass
from typing import Literal

from paralab.settings import require


@dataclass
class SearchSettings:
    """The search for candidates.

    Args:
        strategy: How each next word is chosen.
        width: The beam's size, or the number of samples. Greedy search has one candidate.
        temperature: Below 1, sampling favours the likeliest words more.
        length_penalty: Beams are ranked by log-probability over length to this power.
    """

    strategy: Literal["greedy", "beam", "sample"] = "beam"
    width: int = 8
    temperature: float = 1.0
    length_penalty: float = 1.0

    def __post_init__(self) -> None:
        require(1 <= self.width <= 256, "width must be from 1 to 256")
        require(self.temperature > 0, "temperature must be above 0")


@dataclass
class SelectionSettings:
    """The choice among candidates. Copies of the input and repeats are always dropped."""
