"""A run folder: the names in it, and its results."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from paralab.atomic import write_text
from paralab.errors import ParalabError
from paralab.evaluation.records import Record
from paralab.version import __version__

CONFIG, CHECKPOINTS, METRICS = "config.yaml", "checkpoints", "metrics.json"


def require_free(run: Path) -> None:
    if run.exists() and (not run.is_dir() or any(run.iterdir())):
        raise occupied(run)


def occupied(run: Path, how: str = "already exists") -> ParalabError:
    return ParalabError(
        f"{run} {how}, and a run is never overwritten. Remove it, or name another folder with "
        "--out (with make, RUN=folder)."
    )


def outputs_file(run: Path, split: str) -> Path:
    return run / f"{split}-outputs.jsonl"


def write_results(
    run: Path,
    method: str | None,
    dataset: str,
    split: str,
    records: Sequence[Record],
    figures: Mapping[str, Any],
) -> None:
    """The outputs, and then the metrics, which mark the run as finished."""
    if records:
        write_text(outputs_file(run, split), "".join(r.to_json() + "\n" for r in records))
    heading = {"paralab": __version__, "method": method, "dataset": dataset, "split": split}
    write_text(run / METRICS, json.dumps({**heading, **figures}, indent=1) + "\n")
