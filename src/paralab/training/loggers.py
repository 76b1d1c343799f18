"""CSV logs and W&B, which never asks a question."""

import netrc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Literal
from urllib.parse import urlparse

from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger

from paralab.training.distributed import is_main_process
from paralab.training.settings import RunSettings

Mode = Literal["online", "offline", "disabled"]


def wandb_mode(setting: Literal["auto", "offline", "disabled"]) -> Mode:
    """What `auto` means here. W&B's own WANDB_MODE may hold a run back, but not force a login."""
    if setting != "auto":
        return setting
    if (chosen := os.environ.get("WANDB_MODE")) in ("offline", "disabled"):
        return "offline" if chosen == "offline" else "disabled"
    return "online" if _logged_in() else "offline"


def _logged_in() -> bool:
    host = urlparse(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    with suppress(OSError, netrc.NetrcParseError):
        if host in netrc.netrc(os.environ.get("NETRC")).hosts:
            return True
    return bool(os.environ.get("WANDB_API_KEY"))


@contextmanager
def stage_loggers(run: Path, stage: str, settings: RunSettings) -> Iterator[list[Logger]]:
    """The loggers of one stage. Its W&B run ends with it, or the next stage would join it."""
    loggers: list[Logger] = [CSVLogger(run / "logs", name=stage, version="")]
    mode = wandb_mode(settings.wandb.mode)
    if mode == "disabled" or not is_main_process():
        yield loggers
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    if mode == "offline":
        os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    # Lightning's own call to `init` passes an option that W&B warns about.
    experiment = wandb.init(
        name=f"{run.name}/{stage}",
        dir=run,
        project=settings.wandb.project,
        group=run.name,
        job_type=stage,
        config=asdict(settings),
        mode=mode,
        settings=wandb.Settings(console="off"),
    )
    experiment.define_metric("*", step_metric="trainer/global_step")
    exit_code = 1
    try:
        yield [*loggers, WandbLogger(experiment=experiment, save_dir=run)]
        exit_code = 0
    finally:
        experiment.finish(exit_code)
