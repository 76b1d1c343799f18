"""A training in progress: its folder, its clock and its W&B runs."""

import logging
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn, Self

from paralab.data.bitext import Bitext
from paralab.data.dataset import Dataset
from paralab.data.prepare import is_public
from paralab.errors import Terminated
from paralab.evaluation.records import Record
from paralab.nets.devices import best_device, describe
from paralab.settings import flatten
from paralab.training.claim import claimed
from paralab.training.distributed import connected, is_main_process, require_launch_to_fit
from paralab.training.recipe import Request
from paralab.training.run_folder import CHECKPOINTS, write_results
from paralab.training.settings import RunSettings
from paralab.training.stopwatch import Stopwatch
from paralab.training.tracking import Experiment, Table

log = logging.getLogger(__name__)

LISTED_OUTPUTS = 200


class Run:
    def __init__(
        self, path: Path, method: str, dataset: str, settings: RunSettings, public: bool = False
    ) -> None:
        self.path, self.method, self.dataset, self.settings = path, method, dataset, settings
        self.checkpoints, self.model = path / CHECKPOINTS, path / "model"
        self.clock = Stopwatch(self.checkpoints / "seconds.json")
        self.experiment = Experiment(path, method, dataset, settings, public)

    @classmethod
    @contextmanager
    def open(
        cls, request: Request, method: str, data: Dataset | Bitext, data_hash: str
    ) -> Iterator[Self]:
        """The main process claims the folder, and then all processes meet."""
        path, settings = request.run_folder(method, data.name), request.settings
        require_launch_to_fit(settings.trainer)
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
                stop_on_sigterm()
            if is_main_process():
                stack.enter_context(claimed(path, method, data_hash, settings))
            stack.enter_context(connected(settings.trainer))
            public = is_public(data) if isinstance(data, Dataset) else not request.names_files
            run = cls(path, method, data.label, settings, public)
            if is_main_process():
                log.info("Recipe: %s", request.recipes)
                log.info("Device: %s", run.hardware)
            stack.enter_context(run.experiment)
            yield run

    @property
    def must_save(self) -> bool:
        """False once the model is there, since its user may have edited it."""
        return is_main_process() and not self.model.exists()

    @property
    def hardware(self) -> str:
        trainer = self.settings.trainer
        several = f", in each of {trainer.processes} processes" * (trainer.processes > 1)
        return describe(best_device(trainer.accelerator)) + several

    def finish(
        self,
        records: Sequence[Record],
        figures: Mapping[str, Any],
        tables: Mapping[str, Table] | None = None,
    ) -> None:
        figures = {**figures, "seconds": self.clock.read(), "hardware": self.hardware}
        numbers = {
            f"{section}/{name}": value
            for section, values in figures.items()
            if isinstance(values, dict)
            for name, value in flatten(values).items()
            if isinstance(value, int | float)
        }
        samples = [{"source": r.source, "output": r.output} for r in records[:LISTED_OUTPUTS]]
        with self.experiment.stage("report") as tracker:
            tracker.log(numbers)
            for name, table in {"samples": samples, **(tables or {})}.items():
                tracker.log_table(name, table)
            if self.settings.wandb.log_model:
                tracker.log_model(self.model, f"{self.method}-{self.path.resolve().name}")
        split = self.settings.report_split
        write_results(self.path, self.method, self.dataset, split, records, figures)


def stop_on_sigterm() -> None:
    """At once, as on Ctrl-C. Any moment is safe, because every file is replaced whole."""

    def stop(*_: Any) -> NoReturn:
        raise Terminated

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, stop)
