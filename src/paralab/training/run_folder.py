"""A run folder: its settings first, and its results last."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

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


def start_run(run: Path, settings: RunSettings) -> None:
    """Claim `run`, which must be new or empty, by writing the settings into it."""
    try:
        run.mkdir(parents=True, exist_ok=True)
        if any(run.iterdir()):
            raise FileExistsError
        with (run / "config.yaml").open("x", encoding="utf-8") as file:
            yaml.safe_dump(asdict(settings), file, sort_keys=False)
    except FileExistsError:
        raise ParalabError(
            f"{run} already exists, and a run is never overwritten. Remove it, or name another "
            "folder with --out (with make, RUN=folder)."
        ) from None


def write_results(
    run: Path, metrics: dict[str, Any], split: str, answers: Iterable[Answer]
) -> None:
    write_text(run / f"{split}-outputs.jsonl", "".join(a.to_json() + "\n" for a in answers))
    write_text(run / "metrics.json", json.dumps(metrics, indent=1) + "\n")
