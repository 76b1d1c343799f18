"""Taking a run folder: a new one, or a stopped run of the very same experiment."""

import errno
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from paralab.atomic import is_draft, remove, write_text
from paralab.errors import ParalabError
from paralab.settings import flatten
from paralab.training.run_folder import CHECKPOINTS, CONFIG, METRICS, occupied
from paralab.training.settings import FREE_TO_CHANGE, RunSettings
from paralab.version import __version__

log = logging.getLogger(__name__)

IDENTITY, LOCK = "run.json", ".lock"
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def claimed(run: Path, method: str, data_hash: str, settings: RunSettings) -> Iterator[None]:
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
        for draft in filter(
            is_draft, [*run.iterdir(), *run.glob(f"{CHECKPOINTS}/.*"), *run.glob("logs/*/.*")]
        ):
            remove(draft)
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
    if not (run / IDENTITY).exists() and any(p.name != LOCK and not is_draft(p) for p in entries):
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
