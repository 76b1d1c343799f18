"""One way to fit a stage, whatever the method."""

import logging
import sys
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.utilities.warnings import PossibleUserWarning
from tqdm import tqdm

from paralab.data.datamodule import PairDataModule
from paralab.training.loggers import stage_loggers
from paralab.training.module import StageModule
from paralab.training.settings import RunSettings


class Progress(Callback):
    """One bar for a stage, on standard error. Lightning's own writes to standard output."""

    def __init__(self, name: str) -> None:
        self.name = name

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar = tqdm(
            desc=self.name,
            total=trainer.num_training_batches,
            disable=not trainer.is_global_zero,
            mininterval=0.2 if sys.stderr.isatty() else 30,
            dynamic_ncols=True,
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self.bar.update()

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.set_postfix(trainer.progress_bar_metrics, refresh=False)
        self.bar.close()


def fit(
    name: str,
    module: StageModule,
    data: PairDataModule,
    run: Path,
    settings: RunSettings,
    callbacks: Sequence[Callback] = (),
) -> None:
    """Train `module`, and leave it in eval mode, on its device, with its best weights."""
    stage = module.stage
    best = ModelCheckpoint(
        run / "checkpoints",
        f"{name}-best",
        monitor=module.monitor,
        mode=module.mode,
        save_weights_only=True,
    )
    # With a monitor, Lightning's `save_last` would stay at the best step.
    last = ModelCheckpoint(run / "checkpoints", f"{name}-last")
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    logging.getLogger("lightning_fabric").setLevel(logging.WARNING)
    with stage_loggers(run, name, settings) as loggers, warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings(
            "ignore", ".*(exists and is not empty|LeafSpec|transfer_batch_to_device)"
        )
        interval = max(1, stage.steps // stage.validations)
        trainer = Trainer(
            **asdict(settings.trainer),
            max_epochs=1,
            limit_train_batches=stage.steps,
            val_check_interval=interval,
            log_every_n_steps=min(10, interval),
            gradient_clip_val=1.0,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            logger=loggers,
            callbacks=[*callbacks, Progress(name), best, last],
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(module.train(), datamodule=data)
    checkpoint = trainer.strategy.load_checkpoint(best.best_model_path, weights_only=True)
    module.load_state_dict(checkpoint["state_dict"])
    module.to(trainer.strategy.root_device).eval()
