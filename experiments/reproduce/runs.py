"""A trial by paralab's own commands: prepare, train and evaluate, each unless it is done."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from paralab.config import flatten
from paralab.errors import ParalabError
from paralab.evaluation.results import CONFIG, METRICS
from paralab.methods import get_method
from paralab.training.recipe import parse_request
from paralab.training.settings import FREE_TO_CHANGE

from .results import Result
from .tables import Training, Trial

FOLDER = Path("runs/reproduce")
# The trials score the test split, so a run's own closing report can be brief.
BRIEF_REPORT = {"report_split": "valid", "report_items": 10, "report_judge": False}


def carry_out(trial: Trial) -> Result:
    run = None if trial.training.is_shipped else trained(trial.training)
    evaluation = FOLDER / trial.name
    if not (evaluation / METRICS).exists():
        flags = {"data": dataset(trial.data), "limit": trial.items, "protocol": trial.protocol}
        flags |= {"preset": trial.preset, "out": evaluation, **flatten(trial.decoding, "decoding.")}
        paralab("evaluate", str(run or trial.training.recipe), "--judge", *_arguments(flags))
    for folder in filter(None, (run, evaluation)):
        if "commit" not in json.loads((folder / METRICS).read_bytes()):
            raise ParalabError(f"{folder} is of an older release. Remove it to make it again.")
    return Result.of(trial, run, evaluation)


def trained(training: Training) -> Path:
    run = FOLDER / training.name
    flags: dict[str, Any] = {
        "config": training.recipe_file,
        "data": dataset(training.data),
        "out": run,
    }
    flags |= BRIEF_REPORT | training.settings
    if lender := training.settings.get("pairs_from"):
        flags["pairs_from"] = dataset(lender)
    arguments = _arguments(flags)
    if not (run / METRICS).exists():
        paralab("train", training.method, *arguments)
    request = parse_request(training.method, get_method(training.method).settings, arguments)
    before = flatten(yaml.safe_load((run / CONFIG).read_bytes()))
    for name, value in flatten(asdict(request.settings)).items():
        if before.get(name, value) != value and not name.startswith(("report_", *FREE_TO_CHANGE)):
            raise ParalabError(
                f"{run} was trained with {name} {before[name]}, which is now {value}. "
                "Remove the folder to train it again."
            )
    return run


def unavailable(corpora: set[str]) -> set[str]:
    """Prepare them all, and give those for which that fails."""
    failed = set()
    for name in sorted(corpora):
        try:
            dataset(name)
        except ParalabError as error:
            print(error, file=sys.stderr)
            failed.add(name)
    return failed


def dataset(name: str) -> Path:
    """From its folder in $PARALAB_CORPORA if there is one, and else from its publisher.

    A name with a slash is of line-aligned files there, which are read as they are.
    """
    folder, corpora = Path("data", name), os.environ.get("PARALAB_CORPORA", "")
    if "/" in name:
        if not any(Path(corpora).glob(f"{name}.*")):
            raise ParalabError(f"$PARALAB_CORPORA has no files {name}.*")
        return Path(corpora, name)
    if not (folder / "manifest.json").exists():
        is_there = corpora and Path(corpora, name).exists()
        paralab("prepare", name, *(["--raw", f"{corpora}/{name}"] if is_there else []))
    return folder


def paralab(*arguments: str) -> None:
    """In a process of its own, so that no run inherits another's memory or random state."""
    command = shlex.join(["paralab", *arguments])
    print(f"\n$ {command}", file=sys.stderr, flush=True)
    if subprocess.run([sys.executable, "-m", "paralab", *arguments], stdout=sys.stderr).returncode:
        raise ParalabError(f"`{command}` failed. What is finished is kept for the next try.")


def _arguments(flags: dict[str, Any]) -> list[str]:
    texts = {k: str(v) if isinstance(v, str | Path) else json.dumps(v) for k, v in flags.items()}
    return [word for name, text in texts.items() for word in (f"--{name}", text)]
