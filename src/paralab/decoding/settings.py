"""How paraphrases are searched for."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from paralab.settings import require, require_at_least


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

    def widened(self, width: int) -> Self:
        return replace(self, width=max(self.width, width))


@dataclass
class SelectionSettings:
    """The choice among candidates, by probability per word times the three measures below.

    Args:
        faithfulness: The power on the share of words, weighted by rarity, that are the input's.
        novelty: The power on the share of word pairs that are new.
        closeness: The power on the mean of 1 and the BLEU against the input. It favours the
            input's word order, which a word set has lost.
        min_faithfulness: Candidates below this are dropped, even if none is left.
        copies: Allow the input itself as an output.
    """

    faithfulness: float = 0.3
    novelty: float = 0.4
    closeness: float = 0.0
    min_faithfulness: float = 0.5
    copies: bool = False

    def __post_init__(self) -> None:
        require_at_least(0, self)
        require(self.min_faithfulness <= 1, "min_faithfulness must be at most 1")
