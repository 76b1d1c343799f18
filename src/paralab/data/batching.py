"""Batches of like length, so that little of a network's work is padding."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

FEWEST_ITEMS = 12  # a smaller batch costs more than its padding saves


def by_length(lengths: Sequence[Any], size: int, growth: float = math.inf) -> list[list[int]]:
    """The items' numbers, shortest first, in batches of at most `size`.

    A length is any key to sort by. If it is a number, a batch also ends once its items have
    become `growth` times as long as its first.
    """
    batches: list[list[int]] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        last = batches[-1] if batches else []
        may_end = growth < math.inf and len(last) >= FEWEST_ITEMS
        if len(last) in (0, size) or (may_end and lengths[number] > growth * lengths[last[0]]):
            batches.append([])
        batches[-1].append(number)
    return batches


def map_by_length(
    function: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    size: int,
    length: Callable[[Any], Any] = len,
    growth: float = math.inf,
    task: str | None = None,
) -> list[Result]:
    """`function(items)`, computed a batch at a time. A `task` names a progress bar."""
    results: dict[int, Result] = {}
    batches = by_length(list(map(length, items)), size, growth)
    for batch in tqdm(batches, task, disable=None) if task else batches:
        results.update(zip(batch, function([items[number] for number in batch]), strict=True))
    return [results[number] for number in range(len(items))]
