"""Several processes: starting them, and splitting between them the work outside a Trainer."""

import logging
import os
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

import torch.distributed as dist
from lightning_fabric import Fabric
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment
from lightning_fabric.utilities.warnings import PossibleUserWarning

from paralab.errors import ParalabError, Terminated
from paralab.models.devices import best_device
from paralab.training.settings import TrainerSettings

LAUNCHER = "PARALAB_LAUNCHER"
LONGEST_WAIT = timedelta(days=7)  # torch would give up on the main process in half an hour
ROUTES = Path("/proc/net/route")

Item = TypeVar("Item")
Result = TypeVar("Result")

# Kept, since a thread of gloo's that frees a run's last barrier while Python exits aborts it.
_barriers: list[Any] = []


def is_main_process() -> bool:
    """True in the one process that writes. It also works before DDP has connected."""
    if dist.is_initialized():
        return dist.get_rank() == 0
    if dist.is_torchelastic_launched():  # under srun, it numbers the nodes in its own order
        return os.environ["RANK"] == "0"
    ranks = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    return all(os.environ.get(name, "0") == "0" for name in ranks)


def require_launch_to_fit(settings: TrainerSettings) -> None:
    """Processes that did not know of each other would each train alone, in one folder."""
    launched = os.environ.get("WORLD_SIZE") or str(_slurm_tasks() or settings.processes)
    if launched != str(settings.processes):
        raise ParalabError(
            f"{launched} processes were launched, but --trainer.devices times --trainer.num_nodes "
            f"is {settings.processes}. Make them agree."
        )
    best_device(settings.accelerator)


def cluster_plugins() -> list[Any]:
    """Lightning's own requeueing would hand one stage's checkpoint to another."""
    if dist.is_torchelastic_launched():
        return []
    if _slurm_tasks():
        return [SLURMEnvironment(auto_requeue=False)]
    return [LightningEnvironment()]  # a job of one task starts its processes as `make` does


def _slurm_tasks() -> int:
    """How many `srun` has started, if that is several. Lightning misses those inside `salloc`."""
    env = os.environ
    if "SLURM_PROCID" not in env or ("SLURM_PTY_PORT" in env and os.isatty(0)):
        return 0  # a shell, from `salloc` or `srun --pty`
    reserved = "1" if env.get("ENVIRONMENT") == "BATCH" else env.get("SLURM_NTASKS", "1")
    tasks = int(env.get("SLURM_STEP_NUM_TASKS", reserved))
    return tasks if tasks > 1 else 0


def keep_gloo_off_loopback() -> None:
    """Gloo listens where the host's name points, which on Debian no other node can reach."""
    with suppress(OSError):
        if not socket.gethostbyname(socket.gethostname()).startswith("127."):
            return
    with suppress(OSError, StopIteration):
        routes = map(str.split, ROUTES.read_text().splitlines())
        outward = next(interface for interface, to, *_ in routes if to == "00000000")
        os.environ.setdefault("GLOO_SOCKET_IFNAME", outward)


@contextmanager
def connected(settings: TrainerSettings) -> Iterator[None]:
    """Start and join the processes before any stage, since a restart may skip the first ones.

    They also leave together, since what each does next may read what the main one writes last.
    """
    if settings.processes == 1:
        yield
        return
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    logging.getLogger("lightning_fabric.strategies.launchers").setLevel(logging.INFO)  # a death
    if (launcher := os.environ.setdefault(LAUNCHER, str(os.getpid()))) == str(os.getppid()):
        threading.Thread(target=_end_with, args=[int(launcher)], daemon=True).start()
    if settings.num_nodes > 1:
        keep_gloo_off_loopback()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        try:
            fabric = Fabric(
                accelerator=best_device(settings.accelerator).type,
                strategy="ddp",
                devices=settings.devices,
                num_nodes=settings.num_nodes,
                plugins=cluster_plugins(),
            )
            fabric.launch()
            # Only now, so that a process that never starts is still noticed.
            cast(dist.ProcessGroup, dist.group.WORLD).set_timeout(LONGEST_WAIT)
        except Exception as error:  # Lightning and torch share no narrower class
            raise ParalabError(f"Cannot start {settings.processes} processes: {error}") from error
    try:
        yield
        _wait_for_main()
    except BaseException as error:
        # Off Lightning's list first, or it would answer their deaths by killing this process.
        children = getattr(fabric.strategy.launcher, "procs", [])
        while children:
            children.pop().kill()
        if isinstance(error, KeyboardInterrupt | Terminated) and not is_main_process():
            sys.exit(0)  # the main process speaks for all
        raise


def _wait_for_main() -> None:
    try:
        _barriers.append(dist.barrier(async_op=True))
        _barriers[-1].wait()
    except RuntimeError:  # one has gone, and if that is the main process, it has said why
        if not is_main_process():
            sys.exit(1)


def _end_with(parent: int) -> None:
    """After a `kill -9` of the process that started it, a rank could wait on, holding its GPU."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def process_rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def gather(mine: Item) -> list[Item]:
    """What each process passed, by rank."""
    if not dist.is_initialized():
        return [mine]
    everyone = [mine] * dist.get_world_size()
    dist.all_gather_object(everyone, mine)
    return everyone


def on_main_process(work: Callable[[], object]) -> None:
    """The others wait for it, and fail with it."""
    error = None
    if process_rank() == 0:  # and not `is_main_process`: srun's tasks may each be on their own
        try:
            work()
        except Exception as caught:
            error = caught
    if failure := gather(error and repr(error))[0]:
        raise error or ParalabError(f"The main process failed with {failure}.")


def shared_map(
    function: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """`function(items)`, with each process computing one stretch of it."""
    rank, size = process_rank(), dist.get_world_size() if dist.is_initialized() else 1
    mine = items[len(items) * rank // size : len(items) * (rank + 1) // size]
    return [result for stretch in gather(function(mine)) for result in stretch]
