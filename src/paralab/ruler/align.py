"""AlignAndMatch (Eq. 7): from a pair, and a tag for each target word, to a rule."""

from collections.abc import Sequence

from paralab.data.words import Words, shared_runs
from paralab.ruler.rule import Rule

# For each target word: symbolise it (True), or hold it (False).
Mask = Sequence[bool]


def shared_mask(source: Words, target: Words) -> list[bool]:
    """Symbolise every shared word. No other word can be symbolised."""
    return [word in source for word in target]


def align_and_match(mask: Mask, source: Words, target: Words) -> Rule:
    """Symbolised words that run alike on both sides become one placeholder, longest run first."""
    symbolised = [word if tag else None for word, tag in zip(target, mask, strict=True)]
    left: list[str | int | None] = list(source)
    right: list[str | int | None] = list(target)
    for number, run in enumerate(sorted(shared_runs(source, symbolised)), start=1):
        placeholder = [number, *[None] * (run.length - 1)]
        left[run.source : run.source + run.length] = placeholder
        right[run.target : run.target + run.length] = placeholder
    return Rule(*(tuple(item for item in side if item is not None) for side in (left, right)))
