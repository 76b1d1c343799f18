"""Whether a paper's claim holds in a column, by the paired bootstrap on iBLEU."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from paralab.evaluation.bootstrap import PERCENTILES

from .results import Result
from .tables import Claim


class Lead(NamedTuple):
    """One row's iBLEU less a rival's: the mean over their seeds, and its 95% interval."""

    rival: str
    by_seed: list[float]
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """The interval allows for the choice of items only, so the seeds must agree too."""
        if self.low > 0 and min(self.by_seed) > 0:
            return "held"
        return "did not hold" if self.high < 0 and max(self.by_seed) < 0 else "undecided"


def least_lead(claim: Claim, rows: Mapping[str, Sequence[Result]]) -> Lead | None:
    """Over the rival that speaks most against the claim. None while a row is not measured."""
    if not all(name in rows for name in (claim.ahead, *claim.of)):
        return None
    leads = [_lead(rows[claim.ahead], rival, rows[rival]) for rival in claim.of]
    order = ["did not hold", "undecided", "held"]
    return min(leads, key=lambda lead: (order.index(lead.verdict), sum(lead.by_seed)))


def _lead(ours: Sequence[Result], rival: str, theirs: Sequence[Result]) -> Lead:
    pairs = list(zip(ours, theirs, strict=True))
    resampled = np.mean([np.subtract(a.resampled, b.resampled) for a, b in pairs], axis=0) / 100
    by_seed = [a.scores["ibleu"] - b.scores["ibleu"] for a, b in pairs]
    return Lead(rival, by_seed, *np.percentile(resampled, PERCENTILES).tolist())
