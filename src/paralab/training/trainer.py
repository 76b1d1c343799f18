"""One way to fit a stage, whatever the method."""

import csv
import io
import logging
import random
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from tqdm import tqdm

from paralab.data.text_datamodule import PairDataModule
from paralab.io import write_text
from paralab.models.devices import best_device, quickest_dtype
from paralab.models.vocabulary import PAD
from paralab.training.checkpoints import Checkpoints
from paralab.training.distributed import cluster_plugins, is_main_process
from paralab.training.module import StageModule
from paralab.training.run import Run, stop_on_sigterm
from paralab.training.settings import TrainerSettings
from paralab.training.tracking import Table, Tracker

log = logging.getLogger(__name__)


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


class CsvLogger(Logger):
    """It starts with the rows that led to the checkpoint. Lightning's would delete them."""

    name, version = "csv", ""

    def __init__(self, path: Path, steps_done: int) -> None:
        super().__init__()
        self.path, self.rows = path, list[dict[str, Any]]()
        with suppress(FileNotFoundError, ValueError, KeyError), path.open(newline="") as file:
            self.rows = [row for row in csv.DictReader(file) if int(row["step"]) < steps_done]

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.rows.append({"step": step} | {k: v for k, v in metrics.items() if k != "epoch"})

    def log_hyperparams(self, params: Any, *_: Any, **__: Any) -> None:
        """They are in config.yaml."""

    def save(self) -> None:
        if self.rows and is_main_process():
            names = dict.fromkeys(name for row in self.rows for name in row)
            writer = csv.DictWriter(text := io.StringIO(), names, lineterminator="\n")
            writer.writeheader()
            writer.writerows(self.rows)
            write_text(self.path, text.getvalue())


class TrackerLogger(Logger):
    name, version = "wandb", ""

    def __init__(self, tracker: Tracker) -> None:
        super().__init__()
        self.tracker = tracker
        tracker.follow_steps()

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.tracker.log({k: value for k, value in metrics.items() if k != "epoch"}, step)

    def log_hyperparams(self, params: Any, *_: Any, **__: Any) -> None:
        """The run has had its settings from the start."""


# On a CPU, a network with fewer weights loses more by casting to bfloat16 than it gains.
LARGE_NETWORK = 20_000_000


class Repeatable(Callback):
    """Seeds each batch of each process, so that a restart changes no random number."""

    def __init__(self, seed: str) -> None:
        self.seed = seed

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        stop_on_sigterm()  # Lightning's handler waits for other processes, and exits with 0

    def on_train_batch_start(
        self, trainer: Trainer, module: LightningModule, batch: Any, index: int
    ) -> None:
        _seed(f"{self.seed} {trainer.global_rank} {index}")


def fit(
    name: str,
    module: StageModule,
    data: PairDataModule,
    run: Run,
    callbacks: Sequence[Callback] = (),
    tables: Tables | None = None,
) -> None:
    """Train `module` as far as `run` has not. Leave it in eval mode, with its best weights."""
    stage, settings, checkpoints = module.stage, run.settings.trainer, Checkpoints(run, name)
    seed, device = f"{run.settings.seed} {name}", best_device(settings.accelerator)
    interval, done = stage.interval, checkpoints.steps_done()
    finished = done + interval - done % interval > stage.steps  # no validation is left
    if done and is_main_process():
        log.info(
            "%s: %s", name, "finished, so skipped" if finished else f"going on from step {done}"
        )
    if not finished:
        batches = settings.accumulate_grad_batches
        data.skipped = done * batches
        with run.experiment.stage(name) as tracker, warnings.catch_warnings():
            _quieten()
            own = [Progress(name, stage.steps), Throughput(), LogTables(tracker, tables or {})]
            trainer = Trainer(
                accelerator=device.type,
                devices=settings.devices,
                num_nodes=settings.num_nodes,
                strategy=settings.strategy if settings.processes > 1 else "auto",
                precision=_precision(settings, module, device),
                deterministic="warn" if device.type == "cuda" else None,
                accumulate_grad_batches=batches,
                max_epochs=1,
                limit_train_batches=stage.steps * batches,
                val_check_interval=interval * batches,
                log_every_n_steps=min(10, interval),
                num_sanity_val_steps=0,
                use_distributed_sampler=False,
                default_root_dir=run.path,
                logger=[
                    CsvLogger(run.path / "logs" / name / "metrics.csv", done),
                    TrackerLogger(tracker),
                ],
                callbacks=[Repeatable(seed), *callbacks, *own, checkpoints],
                plugins=[checkpoints.io, *cluster_plugins()],
                enable_progress_bar=False,
                enable_model_summary=False,
            )
            try:
                start = checkpoints.last if done else None
                trainer.fit(module.train(), datamodule=data, ckpt_path=start)
            except SystemExit:  # Lightning's answer to Ctrl-C
                raise KeyboardInterrupt from None
    checkpoints.restore_best(module)
    module.to(device).eval()
    _seed(seed)  # for the next stage's first weights, whether this one ran or not


def _precision(settings: TrainerSettings, module: StageModule, device: torch.device) -> Any:
    if settings.precision != "auto":
        return settings.precision
    pays = device.type == "cuda" or sum(p.numel() for p in module.parameters()) >= LARGE_NETWORK
    return "bf16-mixed" if pays and quickest_dtype(device) == torch.bfloat16 else "32-true"


def _seed(name: str) -> None:
    torch.manual_seed(random.Random(name).getrandbits(63))


def _quieten() -> None:
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    warnings.simplefilter("ignore", PossibleUserWarning)
    warnings.filterwarnings("ignore", ".*(LeafSpec|transfer_batch_to_dev)")
