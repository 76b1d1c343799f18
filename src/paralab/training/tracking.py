"""Weights & Biases, which never asks a question and never stops a training."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import WandbLogger

from paralab.errors import ParalabError
from paralab.training.distributed import is_main_process
from paralab.training.settings import CLASS_PATHS, FREE_TEXT, RunSettings

log = logging.getLogger(__name__)


Table = Sequence[Mapping[str, Any]]

PROJECT, STEP = "paralab", "trainer/global_step"
# Seconds to wait for the service. What is not sent by then stays on disk, for `wandb sync`.
START_PATIENCE, FINISH_PATIENCE = 30, 300


def wandb_settings() -> Any:
    """What wandb makes of its commands, files and variables. This contacts no server."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb.setup().settings


def wandb_mode() -> str:
    """wandb's own mode, but offline where it would ask for a login."""
    mode = wandb_settings().mode
    import wandb

    if mode == "disabled":
        return mode
    held_back = mode in ("offline", "dryrun")
    return "offline" if held_back or not wandb.login(prompt=False, verify=False) else "online"


def sample_row(source: str, output: str, references: Sequence[str]) -> dict[str, str]:
    return {"source": source, "output": output, "references": "\n".join(references)}


def log_tables(logger: WandbLogger, tables: Mapping[str, Table], step: int | None = None) -> None:
    for name, rows in tables.items():
        if rows:
            cells = [list(row.values()) for row in rows]
            logger.log_table(f"tables/{name}", list(rows[0]), cells, step=step)


class LogTables(Callback):
    """After each validation, gives any WandbLogger the module's samples or its best rules."""

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        for logger in trainer.loggers:
            if isinstance(logger, WandbLogger) and not trainer.sanity_checking:
                log_tables(logger, module.tables(), max(0, trainer.global_step - 1))


class GuardedWandbLogger(WandbLogger):
    """Once W&B has failed, it does nothing, and the training goes on."""

    LOGGER_JOIN_CHAR = "/"

    def __init__(self, run: Any, prefix: str = "") -> None:
        super().__init__(experiment=run, prefix=prefix)
        self.failed, self.keys = False, f"{prefix}/" if prefix else ""

    def follow_steps(self) -> None:
        self._guarded(self.experiment.define_metric, f"{self.keys}*", step_metric=self.keys + STEP)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        # As a key, the step takes the prefix too.
        self._guarded(super().log_metrics, metrics if step is None else {**metrics, STEP: step})

    def log_hyperparams(self, params: Any) -> None:
        """The run has had its settings from the start, less those that are private."""

    def log_folder(self, folder: Path, name: str) -> None:
        name = re.sub(r"[^\w.-]", "_", name, flags=re.A)
        self._guarded(self.experiment.log_artifact, folder, name, "model")

    def finish(self, failed: bool) -> None:
        self._guarded(self.experiment.finish, int(failed))

    def _guarded(self, call: Callable[..., object], *arguments: Any, **options: Any) -> None:
        try:
            if not self.failed:
                call(*arguments, **options)
        except Exception as error:  # its service, sockets and files share no narrower class
            log.warning("W&B has failed (%r). This stage goes on without it.", error)
            self.failed = True
            import wandb

            with suppress(Exception, SystemExit):  # the next stage then starts a new service
                wandb.teardown(1)


class Experiment:
    """A group, with a run for each stage. A sweep allows a trial only one run, which they share."""

    def __init__(
        self, folder: Path, method: str, dataset: str, settings: RunSettings, public: bool
    ) -> None:
        self.folder, self.settings = folder, settings.wandb
        self.log_text = public if settings.wandb.log_text is None else settings.wandb.log_text
        withheld = CLASS_PATHS + (() if self.log_text else FREE_TEXT)
        config = asdict(
            settings, dict_factory=lambda fields: {k: v for k, v in fields if k not in withheld}
        )
        self.config = {"method": method, "dataset": dataset, **config}
        self.mode: str = settings.wandb.mode if is_main_process() else "disabled"
        self._trial: Any = None

    def __enter__(self) -> Self:
        if self.mode != "disabled" and not self.log_text:
            log.info("W&B gets no samples or rules of this run without --wandb.log_text true.")
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: Any) -> None:
        if self._trial:
            GuardedWandbLogger(self._trial).finish(failed=failure is not None)

    @contextmanager
    def stage(self, name: str) -> Iterator[list[GuardedWandbLogger]]:
        """The stage's logger, or none if W&B is off."""
        if os.environ.get("WANDB_SWEEP_ID"):
            self._trial = self._trial or self._start("trial")
            prefix = "" if name == "report" else name
            yield [GuardedWandbLogger(self._trial, prefix)] if self._trial else []
            return
        run, failed = self._start(name), True
        loggers = [GuardedWandbLogger(run)] if run else []
        try:
            yield loggers
            failed = False
        finally:
            for logger in loggers:
                logger.finish(failed)

    def _start(self, stage: str) -> Any:
        """Online if it can, else offline, else not at all."""
        while self.mode != "disabled":
            try:
                if self.mode == "auto":
                    self.mode = wandb_mode()
                else:
                    return self._init(stage)
            except Exception as error:
                self.mode = "disabled" if self.mode == "offline" else "offline"
                log.warning("W&B cannot start (%r), so it is now %s.", error, self.mode)
        return None

    def _init(self, stage: str) -> Any:
        project, group = wandb_settings().project, self.folder.resolve().name
        import wandb

        # The metadata holds the command line, and saved code holds the diff of the user's files.
        private: dict[str, Any] = {"x_disable_meta": True, "save_code": False}
        return wandb.init(
            name=f"{group}/{stage}",
            dir=self.folder,
            project=self.settings.project or project or PROJECT,
            group=group,
            job_type=stage,
            config=self.config,
            mode="offline" if self.mode == "offline" else None,
            reinit="create_new",
            settings=wandb.Settings(
                console="off",
                silent=self.mode == "offline",
                init_timeout=START_PATIENCE,
                finish_timeout=FINISH_PATIENCE,
                **({} if self.log_text else private),
            ),
        )


# A panel for each key. Its kind follows from the key's first part.
SECTIONS = {
    "Scores": [
        "scores/ibleu",
        "scores/kept",
        "scores/good",
        "scores/bleu",
        "scores/self_bleu",
        "scores/copies",
    ],
    "Outputs": ["tables/samples", "tables/rules"],
    "Training": ["train/loss", "valid/loss", "valid/ibleu", "train/learning_rate"],
    "Rule learner": [
        "train/reward",
        "valid/reward",
        "train/entropy",
        "train/cache_hit_rate",
        "train/rewarded_rules",
        "valid/rewarded_rules",
    ],
    "Rulebook": ["rules/count", "rules/inputs_matched", "rules/outputs_following"],
    "Speed": ["speed/examples_per_second", "speed/tokens_per_second", "seconds/total"],
}


def dashboard(entity: str, project: str) -> Any:
    from wandb_workspaces import workspaces
    from wandb_workspaces.reports import v2 as panels

    def panel(key: str) -> Any:
        kind = key.split("/")[0]
        if kind == "tables":
            return panels.WeavePanelSummaryTable(table_name=key)
        if kind in ("train", "valid", "speed"):
            return panels.LinePlot(title=key, x=STEP, y=[key])
        return panels.BarPlot(title=key, metrics=[key])

    sections = [
        workspaces.Section(name=name, panels=list(map(panel, keys)), is_open=True)
        for name, keys in SECTIONS.items()
    ]
    return workspaces.Workspace(entity=entity, project=project, name="paralab", sections=sections)


def save_dashboard(entity: str | None, project: str | None) -> str:
    """Add it to a project as a new saved view, and return its address."""
    if (mode := wandb_mode()) != "online":
        raise ParalabError(
            f"W&B is {mode}. Run `wandb login` and `wandb online`, and unset WANDB_MODE."
        )
    import wandb

    chosen = wandb_settings()
    entity, project = entity or chosen.entity, project or chosen.project or PROJECT
    try:
        return dashboard(entity or str(wandb.Api().default_entity), project).save().url
    except Exception as error:  # its client and the network share no narrower class
        raise ParalabError(
            f"W&B did not save the dashboard ({error}). The project {project} must exist, as it "
            "does after one online run."
        ) from error
