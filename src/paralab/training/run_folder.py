"""A run folder: its settings first, and its results last."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from paralab import __version__
from paralab.atomic import write_text
from paralab.errors import ParalabError
from paralab.evaluation.records import Record
from paralab.training.settings import RunSettings

METRICS = "metrics.json"


class Stopwatch:
    """Wall-clock seconds of a run and of its parts."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._parts: dict[str, int] = {}

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._parts[part] = round(time.monotonic() - start)

    def read(self) -> dict[str, int]:
        return self._parts | {"total": round(time.monotonic() - self._start)}


def require_free(run: Path) -> None:
    if run.exists() and (not run.is_dir() or any(run.iterdir())):
        raise ParalabError(
            f"{run} already exists, and a run is never overwritten. Remove it, or name another "
            "folder with --out (with make, RUN=folder)."
        )


def start_run(run: Path, settings: RunSettings) -> None:
    """Claim `run`, which must be new or empty, by writing the settings into it."""
    require_free(run)
    run.mkdir(parents=True, exist_ok=True)
    with (run / "config.yaml").open("x", encoding="utf-8") as file:
        yaml.safe_dump(asdict(settings), file, sort_keys=False)


def outputs_file(run: Path, split: str) -> Path:
    return run / f"{split}-outputs.jsonl"


def write_results(
    run: Path,
    method: str | None,
    dataset: str,
    split: str,
    records: Sequence[Record],
    figures: dict[str, Any],
) -> None:
    """The outputs, and then the metrics, which mark the run as finished."""
    if records:
        write_text(outputs_file(run, split), "".join(r.to_json() + "\n" for r in records))
    heading = {"paralab": __version__, "method": method, "dataset": dataset, "split": split}
    write_text(run / METRICS, json.dumps(heading | figures, indent=1) + "\n")
