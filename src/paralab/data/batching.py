"""Batches of like length, so that little of a network's work is padding."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")
Size = int | Callable[[int], int]  # of a batch, perhaps from the length of its longest item

FEWEST_ITEMS = 12  # a smaller batch costs more than its padding saves
UNPADDED = 1.0  # the `growth` that puts only items of one length together, however few


def by_length(lengths: Sequence[Any], size: Size, growth: float = math.inf) -> list[list[int]]:
    """The items' numbers, shortest first, in batches of at most `size`.

    A length is any key to sort by. If it is a number, a batch also ends once its items have
    become `growth` times as long as its first.
    """
    batches: list[list[int]] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        last = batches[-1] if batches else []
        is_full = len(last) >= (size(lengths[number]) if callable(size) else size)
        if not last or is_full or _is_outgrown(lengths[last[0]], lengths[number], growth, last):
            batches.append([])
        batches[-1].append(number)
    return batches


def _is_outgrown(first: Any, length: Any, growth: float, batch: list[int]) -> bool:
    if growth == UNPADDED:
        return length != first
    return growth < math.inf and len(batch) >= FEWEST_ITEMS and length > growth * first


def map_by_length(
    function: Callable[[list[Item]], Sequence[Result]],
    items: Sequence[Item],
    size: Size,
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
