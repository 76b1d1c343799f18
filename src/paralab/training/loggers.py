"""A stage's metrics, for Lightning: to a CSV file that outlives a restart, and to W&B."""

import csv
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger

from paralab.atomic import write_text
from paralab.training.distributed import is_main_process
from paralab.training.tracking import Tracker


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
