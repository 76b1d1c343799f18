"""A training in progress: its folder, its clock and its W&B runs."""

import errno
import json
import logging
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn, Self

import yaml
from filelock import FileLock, Timeout

from paralab.config import flatten
from paralab.data.bitext import Bitext
from paralab.data.dataset import Dataset
from paralab.data.prepare import is_public
from paralab.errors import ParalabError, Terminated
from paralab.evaluation import results
from paralab.evaluation.provenance import commit, decoding_format, digest, provenance
from paralab.evaluation.results import CHECKPOINTS, CONFIG, METRICS, Record, occupied
from paralab.inference.paraphraser import Paraphraser
from paralab.io import is_partial, remove, write_text
from paralab.model_folder import ModelFolder
from paralab.models.devices import best_device, describe
from paralab.training.distributed import connected, is_main_process, require_launch_to_fit
from paralab.training.recipe import Request
from paralab.training.settings import FREE_TO_CHANGE, RunSettings
from paralab.training.tracking import Experiment, Table, log_tables, sample_row
from paralab.version import __version__

log = logging.getLogger(__name__)


class Stopwatch:
    """Wall-clock seconds of a run and of its parts, added up over its restarts."""

    def __init__(self, path: Path) -> None:
        self._path, self._started = path, {"total": time.monotonic()}
        self._ended = Counter[str]()
        with suppress(FileNotFoundError):
            self._ended.update(json.loads(path.read_bytes()))

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        self._started[part] = time.monotonic()
        yield
        self._ended[part] += round(time.monotonic() - self._started.pop(part))
        self.save()

    def read(self) -> dict[str, int]:
        seconds = self._ended.copy()
        seconds.update({part: round(time.monotonic() - at) for part, at in self._started.items()})
        return dict(seconds)

    def save(self) -> None:
        if is_main_process():
            write_text(self._path, json.dumps(self.read()))


IDENTITY, LOCK = "run.json", ".lock"
MADE_WITH = "made_with"  # in IDENTITY: the commits, the hardware, and each stage's number formats
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def run_lock(run: Path, method: str, data_hash: str, settings: RunSettings) -> Iterator[None]:
    """Hold `run` against other processes. The system lets go of it if this one is killed."""
    heading = {"paralab": __version__, "method": method, "data": data_hash}
    identity = heading | flatten(asdict(settings))
    _refuse_if_taken(run)
    made = not run.exists()
    with _explaining_a_full_disk(run), _locked(run):
        _refuse_if_taken(run)  # another process may have finished it meanwhile
        if stopped := (run / IDENTITY).exists():
            _refuse_if_changed(run, identity)
            log.info("Going on with the stopped run in %s", run)
        else:
            write_text(run / IDENTITY, json.dumps(identity, indent=1) + "\n")
        if not (run / CONFIG).exists():
            write_text(run / CONFIG, yaml.safe_dump(asdict(settings), sort_keys=False))
        for partial in filter(
            is_partial, [*run.iterdir(), *run.glob(f"{CHECKPOINTS}/.*"), *run.glob("logs/*/.*")]
        ):
            remove(partial)
        try:
            yield
        except ParalabError:
            if not stopped and {p.name for p in run.iterdir()} <= {IDENTITY, CONFIG, LOCK}:
                _give_up(run, made)
            raise


def _refuse_if_taken(run: Path) -> None:
    if (run / METRICS).exists():
        raise occupied(run, "already exists, with its results")
    entries = run.iterdir() if run.is_dir() else [run] * run.exists()
    if not (run / IDENTITY).exists() and any(p.name != LOCK and not is_partial(p) for p in entries):
        raise occupied(run)


def _refuse_if_changed(run: Path, identity: dict[str, Any]) -> None:
    try:
        before = dict(json.loads((run / IDENTITY).read_bytes()))
    except (ValueError, TypeError) as error:
        raise occupied(run, f"has a damaged {IDENTITY}") from error
    differences = [
        "the data has changed"
        if name == "data"
        else f"{name} was {json.dumps(before.get(name))} and is now {json.dumps(value)}"
        for name, value in identity.items()
        if before.get(name) != value and not name.startswith(FREE_TO_CHANGE)
    ]
    if before.get("method") != identity["method"]:
        differences = [f"it trains {before.get('method')}"]
    if differences:
        raise ParalabError(
            f"{run} holds a stopped run with other settings: {'; '.join(differences)}. Give it "
            f"its data and the settings in its {CONFIG}, or name another folder with --out."
        )


def _give_up(run: Path, made: bool) -> None:
    """A request that was refused before any work must not stand in the way of the mended one."""
    with suppress(OSError):  # Windows cannot remove a lock that is held
        for name in (CONFIG, IDENTITY, LOCK):
            (run / name).unlink(missing_ok=True)
        if made:
            run.rmdir()


@contextmanager
def _locked(run: Path) -> Iterator[None]:
    run.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(run / LOCK).acquire(timeout=0)
    except Timeout:
        raise ParalabError(
            f"{run} is in use by another training. Wait for it, or name another folder with --out."
        ) from None
    with lock:
        yield


@contextmanager
def _explaining_a_full_disk(run: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # safetensors and tokenizers raise no OSError, but quote its text
        cause = next(
            (text for code in DISK_FULL if (text := os.strerror(code)) in str(error)), None
        )
        if cause is None or isinstance(error, ParalabError):
            raise
        raise ParalabError(
            f"The disk is full ({cause}). What {run} has saved is whole. Free some space and "
            "repeat the command, which goes on from the last checkpoint."
        ) from error


LISTED_OUTPUTS = 200


class Run:
    """A run folder that is being trained into. `load` is its method's."""

    def __init__(
        self,
        path: Path,
        method: str,
        dataset: str,
        settings: RunSettings,
        public: bool = False,
        load: Any = None,
    ) -> None:
        self.path, self.method, self.dataset, self.settings = path, method, dataset, settings
        self.load: Callable[[ModelFolder], Paraphraser] = load
        self.checkpoints, self.model = path / CHECKPOINTS, path / results.MODEL
        self.clock = Stopwatch(self.checkpoints / "seconds.json")
        self.provenance: dict[str, Any] = {}
        self.experiment = Experiment(path, method, dataset, settings, public)

    @classmethod
    @contextmanager
    def open(
        cls,
        request: Request,
        method: str,
        data: Dataset | Bitext,
        load: Any = None,
        pairs_from: Dataset | None = None,
    ) -> Iterator[Self]:
        """The main process locks the folder, and then all processes meet."""
        path, settings = request.run_folder(method, data.name), request.settings
        require_launch_to_fit(settings.trainer)
        data_hash = " ".join(map(digest, filter(None, (data, pairs_from))))
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
                stop_on_sigterm()
            if is_main_process():
                stack.enter_context(run_lock(path, method, data_hash, settings))
            stack.enter_context(connected(settings.trainer))
            public = is_public(data) if isinstance(data, Dataset) else not request.names_files
            public &= not pairs_from or is_public(pairs_from)
            run = cls(path, method, data.label, settings, public, load)
            if is_main_process():
                run.provenance = provenance(request.record, data_hash, {}, run.hardware)
                run.note("commit", commit())
                run.note("hardware", run.hardware)
                log.info("Recipe: %s", request.recipes)
                log.info("Device: %s", run.hardware)
            stack.enter_context(run.experiment)
            yield run

    def save(self, model: Paraphraser, trained_on: str = "") -> None:
        """Unless the model is there already, since its user may have edited it."""
        if not self.model.exists():
            model.save(self.model, self.method, trained_on or self.dataset, self.settings.bundle)

    def note(self, name: str, value: str | None) -> None:
        """Beside those of earlier starts: a stopped run may go on under other code or hardware."""
        if self.provenance and value:
            identity = json.loads((self.path / IDENTITY).read_bytes())
            if value not in (values := identity.setdefault(MADE_WITH, {}).setdefault(name, [])):
                values.append(value)
                write_text(self.path / IDENTITY, json.dumps(identity, indent=1) + "\n")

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
        figures = {**figures, "seconds": self.clock.read()}
        numbers = {
            f"{section}/{name}": value
            for section, values in figures.items()
            if isinstance(values, dict)
            for name, value in flatten(values).items()
            if isinstance(value, int | float)
        }
        samples = [sample_row(r.source, r.output, r.references) for r in records[:LISTED_OUTPUTS]]
        with self.experiment.stage("report") as loggers:
            for wandb in loggers:
                wandb.log_metrics(numbers)
                if self.experiment.log_text:
                    log_tables(wandb, {"samples": samples, **(tables or {})})
                if self.settings.wandb.log_model:
                    wandb.log_folder(self.model, f"{self.method}-{self.path.resolve().name}")
        noted = json.loads((self.path / IDENTITY).read_bytes())[MADE_WITH]
        stages = {name: "; ".join(values) for name, values in noted.items()}
        made = self.provenance | {name: stages.pop(name, None) for name in ("commit", "hardware")}
        made["number_format"] = stages | decoding_format(figures.get("scores", {}))
        made |= {"seed": self.settings.seed, "editable_hash": results.editable_hash(self.model)}
        split = self.settings.report_split
        results.write_results(self.path, self.method, self.dataset, split, records, figures, made)


def stop_on_sigterm() -> None:
    """At once, as on Ctrl-C. Any moment is safe, because every file is replaced whole."""

    def stop(*_: Any) -> NoReturn:
        raise Terminated

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, stop)
