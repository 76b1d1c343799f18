"""Weights & Biases, which never asks a question and never stops a training."""

import logging
import netrc
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlparse

from paralab.training.distributed import is_main_process
from paralab.training.settings import RunSettings

log = logging.getLogger(__name__)

Mode = Literal["online", "offline", "disabled"]
Table = Sequence[Mapping[str, Any]]

STEP = "trainer/global_step"
# Seconds to wait for the service. What is not sent by then stays on disk, for `wandb sync`.
START_PATIENCE, FINISH_PATIENCE = 30, 300


def wandb_mode(setting: Literal["auto", "offline", "disabled"]) -> Mode:
    """What `auto` means here. W&B's own WANDB_MODE may hold a run back, but not force a login."""
    if setting != "auto":
        return setting
    if (chosen := os.environ.get("WANDB_MODE")) in ("offline", "disabled"):
        return "offline" if chosen == "offline" else "disabled"
    return "online" if logged_in() else "offline"


def logged_in() -> bool:
    host = urlparse(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    with suppress(OSError, netrc.NetrcParseError):
        if host in netrc.netrc(os.environ.get("NETRC")).hosts:
            return True
    return bool(os.environ.get("WANDB_API_KEY"))


@dataclass
class Tracker:
    """One W&B run. Without one, or once it has failed, it does nothing."""

    run: Any = None
    prefix: str = ""

    def log(self, values: Mapping[str, Any], step: int | None = None) -> None:
        if self.run:
            values = values if step is None else {**values, STEP: step}
            with self._guarded():
                self.run.log({self.prefix + name: value for name, value in values.items()})

    def log_table(self, name: str, rows: Table, step: int | None = None) -> None:
        if self.run and rows:
            import wandb

            with self._guarded():
                table = wandb.Table(list(rows[0]), [list(row.values()) for row in rows])
                self.log({f"tables/{name}": table}, step)

    def log_model(self, folder: Path, name: str) -> None:
        if self.run:
            with self._guarded():
                self.run.log_artifact(folder, re.sub(r"[^\w.-]", "_", name, flags=re.A), "model")

    def follow_steps(self) -> None:
        if self.run:
            with self._guarded():
                self.run.define_metric(f"{self.prefix}*", step_metric=self.prefix + STEP)

    def finish(self, failed: bool) -> None:
        if self.run:
            with self._guarded():
                self.run.finish(int(failed))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # its service, sockets and files share no narrower class
            log.warning("W&B has failed (%r). This stage goes on without it.", error)
            self.run = None
            import wandb

            with suppress(Exception, SystemExit):  # the next stage then starts a new service
                wandb.teardown(1)


class Experiment:
    """A group, with a run for each stage. A sweep allows a trial only one run, which they share."""

    def __init__(self, folder: Path, method: str, dataset: str, settings: RunSettings) -> None:
        self.folder, self.project = folder, settings.wandb.project
        self.config = {"method": method, "dataset": dataset, **asdict(settings)}
        self.mode = wandb_mode(settings.wandb.mode) if is_main_process() else "disabled"
        self._trial: Tracker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: Any) -> None:
        if self._trial:
            self._trial.finish(failed=failure is not None)

    @contextmanager
    def stage(self, name: str) -> Iterator[Tracker]:
        if os.environ.get("WANDB_SWEEP_ID"):
            self._trial = self._trial or self._start("trial")
            yield Tracker(self._trial.run, "" if name == "report" else f"{name}/")
            return
        tracker, failed = self._start(name), True
        try:
            yield tracker
            failed = False
        finally:
            tracker.finish(failed)

    def _start(self, stage: str) -> Tracker:
        """Online if it can, else offline, else not at all."""
        while self.mode != "disabled":
            try:
                return Tracker(self._init(stage))
            except Exception as error:
                failed, self.mode = self.mode, "offline" if self.mode == "online" else "disabled"
                log.warning("W&B cannot start %s (%r), so it is now %s.", failed, error, self.mode)
        return Tracker()

    def _init(self, stage: str) -> Any:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        group = self.folder.resolve().name
        return wandb.init(
            name=f"{group}/{stage}",
            dir=self.folder,
            project=self.project,
            group=group,
            job_type=stage,
            config=self.config,
            mode=self.mode,
            reinit="create_new",
            settings=wandb.Settings(
                console="off",
                silent=self.mode == "offline",
                init_timeout=START_PATIENCE,
                finish_timeout=FINISH_PATIENCE,
            ),
        )
