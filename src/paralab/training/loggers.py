"""A stage's metrics, for Lightning: to a CSV file that outlives a restart, and to W&B."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import CSVLogger, Logger

from paralab.training.distributed import is_main_process
from paralab.training.tracking import Tracker


def csv_logger(run: Path, stage: str, steps_done: int) -> CSVLogger:
    """It starts with the rows that led to the checkpoint. Lightning's would delete them."""
    logger, rows = CSVLogger(run / "logs", name=stage, version=""), []
    if is_main_process():
        path = Path(logger.log_dir, "metrics.csv")
        with suppress(FileNotFoundError), path.open(newline="") as file:
            whole = (row for row in csv.DictReader(file) if None not in row.values())
            rows = [row for row in whole if int(row["step"] or steps_done) < steps_done]
        logger.experiment.metrics = rows
        logger.save()
    return logger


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
