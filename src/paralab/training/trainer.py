"""The Trainer that `paralab train` fits each stage with, and its callbacks."""

import csv
import logging
import sys
import time
import warnings
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ProgressBar
from pytorch_lightning.loggers import CSVLogger, Logger
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from tqdm import tqdm

from paralab.config import StageSettings, instantiate
from paralab.data.text_datamodule import TextBatch, TextDataModule
from paralab.models.devices import best_device, quickest_dtype
from paralab.training.checkpoints import Checkpoints
from paralab.training.distributed import cluster_plugins, is_main_process
from paralab.training.module import BaseModule
from paralab.training.run import Run, stop_on_sigterm
from paralab.training.tracking import LogTables

log = logging.getLogger(__name__)

# On a CPU, a network with fewer weights loses more by casting to bfloat16 than it gains.
LARGE_NETWORK = 20_000_000
TIMED_BATCHES = 20


def fit(
    module: BaseModule,
    data: TextDataModule,
    run: Run,
    stage: StageSettings,
    callbacks: Sequence[Callback] = (),
    name: str | None = None,
    ignored_steps: int = 0,
) -> None:
    """Train `module` as far as `run` has not. Leave it in eval mode, with its best weights.

    Args:
        stage: Its steps, batch size and validations. All its steps are one epoch.
        callbacks: Beside those of every stage.
        name: Of its logs and checkpoints; else the module's `stage_name`.
        ignored_steps: The weights of up to so many updates are never kept as the best.
    """
    name = name or module.stage_name
    torch.manual_seed(run.settings.seed)
    module.prepare(data)
    device = best_device(run.settings.trainer.accelerator)
    checkpoints = Checkpoints(run, name, module.monitor, module.mode, ignored_steps)
    if checkpoints.finished.exists():
        _tell(f"{name}: finished, so skipped")
    else:
        run.note(name, _precision(run.settings.trainer.precision, module, device))
        with run.clock.timing(name), warnings.catch_warnings():
            _quieten()
            _train(module, data, run, stage, name, callbacks, checkpoints)
    checkpoints.restore_best(module)
    module.to(device).eval()


def _train(
    module: BaseModule,
    data: TextDataModule,
    run: Run,
    stage: StageSettings,
    name: str,
    callbacks: Sequence[Callback],
    checkpoints: Checkpoints,
) -> None:
    settings, done = run.settings.trainer, checkpoints.steps_done()
    device, batches = best_device(settings.accelerator), settings.accumulate_grad_batches
    added, loggers = instantiate(settings.callbacks, Callback), instantiate(settings.logger, Logger)
    data.batch_size, data.epoch_batches = stage.batch_size, stage.steps * batches
    if done:
        _tell(f"{name}: going on from step {done}")
    with run.experiment.stage(name) as wandb:
        for logger in wandb:
            logger.follow_steps()
        trainer = Trainer(
            accelerator=device.type,
            devices=settings.devices,
            num_nodes=settings.num_nodes,
            strategy=settings.strategy if settings.processes > 1 else "auto",
            precision=_precision(settings.precision, module, device),
            deterministic="warn" if device.type == "cuda" else None,
            accumulate_grad_batches=batches,
            gradient_clip_val=1.0,
            max_epochs=1,
            val_check_interval=stage.interval * batches,
            log_every_n_steps=min(10, stage.interval),
            num_sanity_val_steps=0,
            default_root_dir=run.path,
            logger=[*loggers, _csv_logger(run.path / "logs", name, done), *wandb],
            callbacks=[
                *callbacks,
                *added,
                Progress(name, stage.steps),
                Throughput(),
                *[LogTables()] * run.experiment.log_text,
                checkpoints,
            ],
            plugins=[checkpoints.io, *cluster_plugins()],
            enable_model_summary=False,
            enable_progress_bar=any(isinstance(user, ProgressBar) for user in added),
        )
        try:
            trainer.fit(module.train(), data, ckpt_path=checkpoints.last if done else None)
        except SystemExit:  # Lightning's answer to Ctrl-C
            raise KeyboardInterrupt from None
        checkpoints.finish(trainer)


def _csv_logger(folder: Path, stage: str, steps_done: int) -> CSVLogger:
    """Lightning's starts by deleting its file, so it is told again what led to the checkpoint."""
    logger = CSVLogger(folder, stage, version="")
    path = folder / stage / "metrics.csv"
    if steps_done and is_main_process():
        earlier = path.with_suffix(".earlier")
        with suppress(FileNotFoundError):
            if not earlier.exists():
                path.rename(earlier)
            whole_lines = earlier.read_text().split("\n")[:-1]  # a full disk cuts the last
            for row in csv.DictReader(whole_lines):
                if int(row["step"]) < steps_done:
                    figures: Any = {key: float(value) for key, value in row.items() if value}
                    logger.log_metrics(figures, int(row["step"]))
            logger.save()
            earlier.unlink()
    return logger


def _precision(asked: str, module: BaseModule, device: torch.device) -> Any:
    if asked != "auto":
        return asked
    pays = device.type == "cuda" or sum(p.numel() for p in module.parameters()) >= LARGE_NETWORK
    return "bf16-mixed" if pays and quickest_dtype(device) == torch.bfloat16 else "32-true"


def _tell(message: str) -> None:
    if is_main_process():
        log.info(message)


def _quieten() -> None:
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    warnings.simplefilter("ignore", PossibleUserWarning)
    warnings.filterwarnings("ignore", ".*(LeafSpec|Experiment logs directory)")


class Progress(Callback):
    """One bar for a stage, on standard error. Lightning's own writes to standard output."""

    def __init__(self, name: str, steps: int) -> None:
        self.name, self.steps = name, steps

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        stop_on_sigterm()  # Lightning's handler waits for other processes, and exits with 0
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
    """Logs the learning rate, and the speed of all processes together. Padding is not counted."""

    def __init__(self) -> None:
        self._batches = deque[tuple[float, int, int]](maxlen=TIMED_BATCHES)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._since = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._since = time.perf_counter()

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: TextBatch, index: int
    ) -> None:
        before, self._since = self._since, time.perf_counter()
        self._batches.append((self._since - before, len(batch.sources), outputs.get("tokens", 0)))
        seconds, examples, tokens = map(sum, zip(*self._batches, strict=True))
        module.log("speed/examples_per_second", trainer.world_size * examples / seconds)
        module.log("speed/tokens_per_second", trainer.world_size * tokens / seconds)
        module.log("train/learning_rate", trainer.optimizers[0].param_groups[0]["lr"])
