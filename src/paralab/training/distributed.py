"""Work outside a Trainer, split between the processes that DDP started."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch.distributed as dist

Item = TypeVar("Item")
Result = TypeVar("Result")


def is_main_process() -> bool:
    """True in the one process that writes. It also works before DDP has connected."""
    if dist.is_initialized():
        return dist.get_rank() == 0
    ranks = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in ranks)


def gather(mine: Item) -> list[Item]:
    """What each process passed, by rank."""
    if not dist.is_initialized():
        return [mine]
    everyone = [mine] * dist.get_world_size()
    dist.all_gather_object(everyone, mine)
    return everyone


def shared_map(
    function: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """`function(items)`, with each process computing one stretch of it."""
    rank, size = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    mine = items[len(items) * rank // size : len(items) * (rank + 1) // size]
    return [result for stretch in gather(function(mine)) for result in stretch]
