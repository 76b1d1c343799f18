"""The arithmetic of training, without its padding, over the machine's matrix-multiply rate."""

import time
from unittest.mock import patch

import torch
from replay import stages_of, timed
from torch.utils.flop_counter import FlopCounterMode

from paralab.data.text_datamodule import BATCHES_SORTED_TOGETHER
from paralab.models.devices import quickest_dtype
from paralab.models.vocabulary import PAD
from paralab.ruler.mining import Mined
from paralab.ruler.rulebook import RULES_FILE, Rulebook
from paralab.training.module import Seq2Seq

# Batches are prepared a pool at a time. The timed steps are one pool, and the making of the next.
STEPS = BATCHES_SORTED_TOGETHER + 1
COUNTED_ROWS = 2


def matmul_rate(dtype) -> float:
    """The best of twenty large products, in operations a second."""
    a, b = torch.randn(2, 2048, 2048).to(dtype)
    return 2 * 2048**3 / min(timed(torch.mm, a, b)[1] for _ in range(20))


def measure(run, dataset) -> dict:
    flags = [f"--{s}.{k}" for s in ("alpha", "beta") for k in (f"steps={STEPS}", "validations=1")]
    rules = Rulebook.read(run / "model" / RULES_FILE)
    with stages_of(run, dataset, *flags, "--checkpoint_minutes=60") as stages:
        mined = Mined(rules, {e.rule: -1 for e in rules.entries})
        alpha, first = _observed(stages.train_alpha)
        _, second = _observed(lambda: stages.train_beta(alpha, mined))
    return {"pg_alpha": first, "pg_beta": second}


def _observed(train):
    batches, times, step = [], [], Seq2Seq.training_step

    def recorded(module, batch, index):
        batches.append(batch)
        times.append((time.perf_counter(), torch.is_autocast_enabled("cpu")))
        return step(module, batch, index)

    with patch.object(Seq2Seq, "training_step", recorded):
        module = train()
    (start, _), (end, shortened) = times[0], times[-1]
    rate = sum(_operations(module.network, batch) for batch in batches[:-1]) / (end - start)
    peak = matmul_rate(quickest_dtype(torch.device("cpu")) if shortened else torch.float32)
    return module, {"gflops": rate / 1e9, "matmul_gflops": peak / 1e9, "share": 100 * rate / peak}


def _operations(network, batch) -> float:
    """Forward and backward, counted on some rows one by one, each without its padding."""
    rows = torch.randperm(len(batch.source))[:COUNTED_ROWS].tolist()
    with FlopCounterMode(display=False) as counter:
        for row in rows:
            network(*(side[row][side[row] != PAD][None] for side in batch)).sum().backward()
    return counter.get_total_flops() * len(batch.source) / len(rows)
