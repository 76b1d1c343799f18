"""A run folder: its settings first, and its results last."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from paralab import __version__
from paralab.atomic import write_text
from paralab.decoding.paraphraser import Answer
from paralab.errors import ParalabError
from paralab.training.settings import RunSettings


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


def write_outputs(run: Path, split: str, answers: Iterable[Answer]) -> None:
    write_text(run / f"{split}-outputs.jsonl", "".join(a.to_json() + "\n" for a in answers))


def write_metrics(
    run: Path, method: str, dataset: str, split: str, figures: dict[str, Any]
) -> None:
    heading = {"paralab": __version__, "method": method, "dataset": dataset, "split": split}
    write_text(run / "metrics.json", json.dumps(heading | figures, indent=1) + "\n")
