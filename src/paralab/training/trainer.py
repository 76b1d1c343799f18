"""One way to fit a stage, whatever the method."""

import logging
import random
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from paralab.data.datamodule import PairDataModule
from paralab.nets.devices import best_device, quickest_dtype
from paralab.training.callbacks import LogTables, Progress, Tables, Throughput
from paralab.training.checkpoints import Checkpoints
from paralab.training.distributed import cluster_plugins, is_main_process
from paralab.training.loggers import CsvLogger, TrackerLogger
from paralab.training.module import StageModule
from paralab.training.run import Run, stop_on_sigterm
from paralab.training.settings import TrainerSettings

log = logging.getLogger(__name__)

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
