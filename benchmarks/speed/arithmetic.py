"""The arithmetic of training, without its padding, and a device's matrix-multiply rate."""

import random
import time

import torch
from pytorch_lightning import Callback
from torch.utils.flop_counter import FlopCounterMode

from paralab.ruler import RuleLearner


def now(device: torch.device) -> float:
    """Once the device has done all that it was given."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def matmul_rate(device: torch.device, dtype: torch.dtype, size: int = 2048) -> float:
    """The best of twenty large products, in operations a second."""
    a, b = torch.randn(2, size, size, device=device).to(dtype)
    seconds = []
    for _ in range(20):
        start = now(device)
        torch.mm(a, b)
        seconds.append(now(device) - start)
    return 2 * size**3 / min(seconds)


def operations(module, batch, counted_rows: int) -> float:
    """Forward and backward, counted on some rows one by one, so that none has padding."""
    rng, tags = random.Random(batch.seed), isinstance(module, RuleLearner)
    rows = batch.pairs if tags else module.encode(batch, rng)
    counted = rng.sample(rows, min(counted_rows, len(rows)))
    with FlopCounterMode(display=False) as counter:
        for row in counted:
            if tags:
                module([row]).logits.sum().backward()
            else:
                module(*(torch.tensor([side], device=module.device) for side in row)).backward()
    return counter.get_total_flops() * len(rows) / len(counted)


class Meter(Callback):
    """Times `steps` batches after `warm_up` others, and counts their operations afterwards.

    No validation may fall among them.
    """

    def __init__(self, steps: int, warm_up: int = 0, counted_rows: int = 2) -> None:
        self.timed, self.counted_rows = range(warm_up, warm_up + steps), counted_rows
        self.batches = []

    def on_train_batch_start(self, trainer, module, batch, index) -> None:
        if index in self.timed:
            self.batches.append(batch)
        if index == self.timed[0]:
            self._start = now(module.device)

    def on_train_batch_end(self, trainer, module, outputs, batch, index) -> None:
        if index == self.timed[-1]:
            self.seconds = now(module.device) - self._start

    def on_train_end(self, trainer, module) -> None:
        self.operations = sum(operations(module, own, self.counted_rows) for own in self.batches)

    def figures(self, peak: float) -> dict[str, float]:
        """`peak` is the `matmul_rate` to compare with."""
        rate = self.operations / self.seconds
        return {"gflops": rate / 1e9, "matmul_gflops": peak / 1e9, "share": 100 * rate / peak}
