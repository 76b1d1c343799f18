"""A run's settings, from their defaults, then a YAML recipe, then flags."""

import hashlib
import inspect
import json
import re
import sys
from argparse import ArgumentError
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from jsonargparse import ArgumentParser

from paralab.config import build_settings, flatten, one_line, require
from paralab.data.files.file import read_lines
from paralab.errors import ParalabError
from paralab.evaluation.provenance import shareable
from paralab.io import user_path
from paralab.training.settings import CLASS_PATHS, FREE_TEXT, FREE_TO_CHANGE, RunSettings

RECIPES = Path(__file__).parents[1] / "recipes"


def default_recipe(method: str, dataset: str) -> Path | None:
    """METHOD-DATASET.yaml, or else, for real data, METHOD.yaml."""
    shipped = {path.stem: path for path in RECIPES.glob("*.yaml")}
    usual = None if dataset.split("-")[0] == "sample" else shipped.get(method)
    return shipped.get(f"{method}-{dataset}") or usual


LONGEST_READABLE_SUFFIX = 40


class Request(NamedTuple):
    """What `paralab train METHOD ...` was asked to do."""

    settings: RunSettings
    data: Path | None
    out: Path | None
    recipe: Path | None
    overrides: dict[str, Any]  # the flags that depart from the recipe
    default: Path | None  # the package's recipe, if it is in use

    @property
    def recipes(self) -> str:
        used = dict.fromkeys(filter(None, (self.recipe, self.default)))
        return ", over ".join(map(str, used)) or "none, so the sample's quick defaults"

    @property
    def record(self) -> dict[str, Any]:
        """The recipe, as a result names it. Runs with one hash differ only in their seeds."""
        apart = ("seed", "report_", "bundle", "trainer.accelerator", *FREE_TO_CHANGE)
        settings = flatten(asdict(self.settings))
        values = {k: v for k, v in settings.items() if not k.startswith(apart)}
        flags = {k: v for k, v in self.overrides.items() if k in values}
        if not (module := type(self.settings).__module__).startswith("paralab."):
            values["code"] = inspect.getsource(sys.modules[module])  # our commit does not cover it
        return {
            "file": self.recipe and self.recipe.name,
            "flags": shareable(flags, FREE_TEXT + CLASS_PATHS),
            "hash": hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest(),
        }

    @property
    def names_files(self) -> bool:
        """To train on, or to hold out. Without any, all its text is the sample's."""
        return any([self.data, *(getattr(self.settings, name, None) for name in ("valid", "test"))])

    def run_folder(self, method: str, dataset: str) -> Path:
        """runs/METHOD-DATASET, with a suffix for another recipe and for overridden settings."""
        if self.out is not None:
            return self.out
        name = f"{method}-{dataset}"
        changes = {k: v for k, v in self.overrides.items() if not k.startswith(FREE_TO_CHANGE)}
        parts = [f"{key}{value}" for key, value in changes.items()]
        if self.recipe is not None and self.recipe.stem not in (name, method):
            parts.insert(0, self.recipe.stem.removeprefix(f"{name}-").removeprefix(f"{method}-"))
        suffix = "".join(f"-{part}" for part in parts)
        has_text = any(key.endswith(FREE_TEXT + CLASS_PATHS) for key in changes)  # W&B sees it
        if has_text or len(suffix) > LONGEST_READABLE_SUFFIX:
            suffix = "-" + hashlib.sha256(suffix.encode()).hexdigest()[:8]
        return Path("runs", re.sub(r"[^\w.-]", "_", name + suffix))


def parse_request(
    method: str, kind: type[RunSettings], arguments: Sequence[str], command: str | None = None
) -> Request:
    parser = _parser(kind, prog=command or f"paralab train {method}")
    try:
        given = parser.parse_args(list(arguments), defaults=False).as_dict()
    except ArgumentError as error:
        raise ParalabError(
            f"{one_line(error)}. `{parser.prog} --help` lists the settings."
        ) from error
    paths = {name: given.pop(name, None) for name in ("data", "out", "config")}
    data, out, recipe = (None if p is None else user_path(p) for p in paths.values())
    flags, prepared = dict(sorted(flatten(given).items())), _prepared_name(data)
    default, written = default_recipe(method, prepared), _read_recipe(recipe)
    usual = _read_recipe(default_recipe(method, ""))
    if "pretrained" in written and written == usual and kind.starts_from_scratch(flags):
        written = _read_recipe(recipe := default_recipe(f"{method}-scratch", ""))
    if "pretrained" in _read_recipe(default) and kind.starts_from_scratch(written | flags):
        default = default_recipe(f"{method}-scratch", prepared)
    beneath = _read_recipe(default)
    # A file that leaves out a stage's steps only changes the default: it would get the sample's.
    if recipe and all(key in written for key in beneath if key.endswith(".steps")):
        default, beneath = None, {}
    try:
        base = flatten(asdict(_settings(kind, beneath, written)))
    except ParalabError as error:
        raise ParalabError(f"{recipe or default or method}: {error}") from error
    # A flag that has changed the recipe departs from it too, and so names the run's folder.
    overrides = {k: v for k, v in flags.items() if v != base[k] or kind.starts_from_scratch({k: v})}
    return Request(_settings(kind, base, flags), data, out, recipe or default, overrides, default)


def _settings(
    kind: type[RunSettings], beneath: dict[str, Any], given: dict[str, Any]
) -> RunSettings:
    """One setting may turn off another that lies `beneath`, but not one that the user has given."""
    final = flatten(asdict(settings := build_settings(kind, beneath, given)))
    lost = [key for key, value in given.items() if value and not final.get(key, True)]
    require(not lost, f"another setting turns off {' and '.join(lost)}; --help says which")
    return settings


def _prepared_name(data: Path | None) -> str:
    """The name that `prepare` gave it. A user's file has none, whatever it is called."""
    if data is None:
        return "sample"
    with suppress(OSError, ValueError, LookupError, TypeError):  # its reader will name the fault
        return str(json.loads((data / "manifest.json").read_bytes())["name"])
    return ""


def _parser(kind: type[RunSettings], prog: str) -> ArgumentParser:
    about = (
        "The defaults below are sized for the sample. The recipe that a run logs overrides them."
    )
    parser = ArgumentParser(
        prog=prog, usage="%(prog)s [options]", description=about, exit_on_error=False
    )
    purpose = "a YAML recipe, or changes to the one that real data gets; flags override either"
    parser.add_argument("--config", metavar="RECIPE", help=purpose)
    parser.add_argument("--data", metavar="DIR", help="what to train on; else the sample")
    parser.add_argument("--out", metavar="RUN", help="a new folder; else runs/METHOD-DATASET")
    parser.add_class_arguments(kind)
    return parser


def _read_recipe(path: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    try:
        values = yaml.safe_load("\n".join(read_lines(path))) or {}
    except yaml.YAMLError as error:
        raise ParalabError(f"{path} is not valid YAML: {one_line(error)}") from error
    if not isinstance(values, dict):
        raise ParalabError(f"{path} is not a recipe: expected lines such as `seed: 1`.")
    return flatten(values)
