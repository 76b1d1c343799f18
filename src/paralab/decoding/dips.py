"""DiPS (Kumar et al., 2019): a beam that is faithful to its source, and diverse."""

import math
from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

Tokens = Sequence[int]

ORDERS = range(1, 4)
POOL = 3  # candidates for each place in the beam
# The objective is blind to likelihood, so a token is offered only at these odds against the best.
LEAST_ODDS = 0.05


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
        overlap = [len(own & self._grams) / (len(own) or 1) for own in grams]
        nearness = [sum(self._nearness[t] for t in own) / (len(own) or 1) for own in pool]
        coverage = [sum(_dice(own, other) for other in grams) / len(pool) for own in grams]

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
    return {tuple(tokens[i : i + n]) for n in ORDERS for i in range(len(tokens) - n + 1)}


def _dice(first: set[tuple[int, ...]], second: set[tuple[int, ...]]) -> float:
    return 2 * len(first & second) / (len(first) + len(second) or 1)
