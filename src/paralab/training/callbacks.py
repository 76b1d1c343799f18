"""What every stage shows of itself as it trains."""

import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from paralab.nets.vocabulary import PAD
from paralab.training.tracking import Table, Tracker

Tables = Mapping[str, Callable[[], Table]]

SAMPLES = 8  # rows in a table of outputs
TIMED_BATCHES = 20


class Progress(Callback):
    """One bar for a stage, on standard error. Lightning's own writes to standard output."""

    def __init__(self, name: str, steps: int) -> None:
        self.name, self.steps = name, steps

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar = tqdm(
            desc=self.name,
            initial=trainer.global_step,
            total=self.steps,
            disable=not trainer.is_global_zero,
            mininterval=0.2 if sys.stderr.isatty() else 30,
            dynamic_ncols=True,
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self.bar.update(trainer.global_step - self.bar.n)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self.bar.close()

    def on_exception(self, *_: Any, **__: Any) -> None:
        if hasattr(self, "bar"):
            self.bar.close()


class Throughput(Callback):
    """Over the latest batches, for all processes together. Padding is not counted."""

    def __init__(self) -> None:
        self._batches = deque[tuple[float, int, int]](maxlen=TIMED_BATCHES)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._since = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._since = time.perf_counter()

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, loss: Any, batch: Any, index: int
    ) -> None:
        texts = [x for x in batch if isinstance(x, torch.Tensor) and x.dtype == torch.long]
        tokens = sum(int((text != PAD).sum()) for text in texts)
        before, self._since = self._since, time.perf_counter()
        self._batches.append((self._since - before, len(texts[0]), tokens))
        seconds, examples, tokens = map(sum, zip(*self._batches, strict=True))
        module.log("speed/examples_per_second", trainer.world_size * examples / seconds)
        module.log("speed/tokens_per_second", trainer.world_size * tokens / seconds)
        module.log("train/learning_rate", trainer.optimizers[0].param_groups[0]["lr"])


class LogTables(Callback):
    """After each validation. They are not even made unless W&B is there to take them."""

    def __init__(self, tracker: Tracker, tables: Tables) -> None:
        self.tracker, self.tables = tracker, tables

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        for name, make in self.tables.items():
            if self.tracker.takes_text:
                self.tracker.log_table(name, make(), trainer.global_step - 1)
