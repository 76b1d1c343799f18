"""What a method hands to the selection."""

from typing import Literal, NamedTuple, Self

# The draft of a user's own rule ranks first. That of a rule they insist on is not even checked.
Standing = Literal["usual", "favoured", "forced"]


class Candidate(NamedTuple):
    text: str
    score: float  # from 0 to 1; before ranking, the probability per token
    rule: str | None = None
    standing: Standing = "usual"


class Draw(NamedTuple):
    """All that a model wrote for one sentence."""

    candidates: list[Candidate]
    references: list[str]  # what the model expects people's paraphrases to be; repeats count

    @classmethod
    def of(cls, candidates: list[Candidate]) -> Self:
        """For a model that expects just what it writes."""
        return cls(candidates, [candidate.text for candidate in candidates])
