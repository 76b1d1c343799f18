"""How far a score would move on another sample of items or seeds: intervals, and a paired test."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean, stdev
from typing import NamedTuple, Self

import numpy as np

from paralab.evaluation.metrics import Item, SummedMetric

RESAMPLES, AT_ONCE = 1000, 50
PERCENTILES = (2.5, 97.5)


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float  # two-sided


class Estimate:
    """A figure, and the same figure on each resample."""

    value: float
    resampled: np.ndarray

    @property
    def interval(self) -> list[float]:
        return np.percentile(self.resampled, PERCENTILES).round(6).tolist()

    def minus(self, other: "Estimate") -> Difference:
        """The paired bootstrap. `p` is below 0.05 about where the interval leaves out 0."""
        value, resampled = self.value - other.value, self.resampled - other.resampled
        low, high = np.percentile(resampled, PERCENTILES).tolist()
        beyond_zero = int(min((resampled <= 0).sum(), (resampled >= 0).sum()))
        return Difference(value, low, high, min(1, 2 * (beyond_zero + 1) / (RESAMPLES + 1)))


class Tally(Estimate):
    """One metric's counts for each item. Tallies of equal length are resampled alike."""

    def __init__(self, counts: list[list[int]], figure: Callable[[list[int]], float]) -> None:
        self.counts, self.figure = np.array(counts, dtype=np.int64), figure
        self.value = figure(self.counts.sum(0).tolist())

    @classmethod
    def of_share(cls, flags: Sequence[bool]) -> Self:
        return cls([[flag, 1] for flag in flags], lambda sums: 100 * sums[0] / sums[1])

    @cached_property
    def resampled(self) -> np.ndarray:  # type: ignore[override]
        counts = self.counts.astype(np.float64)  # for speed; the error is far below one item
        sums = np.concatenate([weights @ counts for weights in _resamples(len(counts))])
        return np.array(list(map(self.figure, sums.round().astype(np.int64).tolist())))


class MeanOverSeeds(Estimate):
    """Each resample adds the error of a mean of so few seeds, by Student's t.

    Resampling the seeds themselves would find differences between equal systems far too often.
    Give each system its own `stream`, since its first seed is no pair for another's.
    """

    def __init__(self, seeds: Sequence[Estimate], stream: int) -> None:
        values = [seed.value for seed in seeds]
        self.value = fmean(values)
        self.resampled = np.mean([seed.resampled for seed in seeds], axis=0)
        if len(seeds) > 1:
            errors = np.random.RandomState(1 + stream).standard_t(len(seeds) - 1, RESAMPLES)
            self.resampled += errors * stdev(values) / len(seeds) ** 0.5


def tally(metrics: Mapping[str, SummedMetric], items: Sequence[Item]) -> dict[str, Tally]:
    return {name: Tally(metric.counts(items), metric.figure) for name, metric in metrics.items()}


def _resamples(items: int) -> Iterator[np.ndarray]:
    """How often each item is drawn. numpy keeps this generator's numbers fixed across versions."""
    rng = np.random.RandomState(0)
    starts = items * np.arange(AT_ONCE)[:, None]
    for _ in range(RESAMPLES // AT_ONCE):
        drawn = starts + rng.randint(items, size=(AT_ONCE, items))
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
