"""Runs that differ only in their seeds make one row, with their mean and standard deviation."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple, Protocol, Self

from paralab.errors import ParalabError
from paralab.evaluation.bootstrap import Difference, Estimate, MeanOverSeeds
from paralab.evaluation.provenance import in_short
from paralab.io import user_path

log = logging.getLogger(__name__)


class Origin(NamedTuple):
    """What a comparison needs of a result's provenance."""

    system: str | None  # the same for every seed of it; None if we did not train it
    recipe: str
    seed: int | None
    commit: str
    number_format: str
    hardware: str | None

    @classmethod
    def of(cls, result: Mapping[str, Any], chosen: Mapping[str, Any]) -> Self:
        training = result if "seed" in result else result.get("training") or {}
        system, recipe = None, ""
        if trained := training.get("recipe"):
            decoding = result["recipe"].get("decoding", {})
            asked = chosen.get("preset"), chosen.get("novelty"), training.get("edited_since")
            made_of = training["method"], trained["hash"], training["data_hash"], decoding, asked
            system = json.dumps(made_of, sort_keys=True)
            recipe = f"{trained['file'] or training['method']} {trained['hash'][:8]}"
        formats = training.get("number_format", {}) | result.get("number_format", {})
        return cls(
            system,
            recipe,
            training.get("seed"),
            in_short(training.get("commit"), result.get("commit")),
            ", ".join(f"{part} {kind}" for part, kind in formats.items()),
            training.get("hardware") or result.get("hardware"),
        )


def unlike(origins: Sequence[Origin]) -> str:
    """What else than the seed a mean is taken over, to follow the names of its runs."""
    kinds = {
        "commits": dict.fromkeys(origin.commit or "unknown" for origin in origins),
        "number formats": dict.fromkeys(origin.number_format or "unknown" for origin in origins),
    }
    mixed = [f"{kind} ({'; '.join(own)})" for kind, own in kinds.items() if len(own) > 1]
    return f", which differ in their {' and '.join(mixed)}" if mixed else ""


class Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def path(self) -> Path: ...
    @property
    def origin(self) -> Origin: ...


class Row(NamedTuple):
    runs: list[str]
    scores: dict[str, Any]  # as `score` gives them; of several runs the means, with their "sd"
    differences: dict[str, Difference]  # from the first row, by figure


def names_given(runs: Sequence[Path], pairs: Iterable[Sequence[str]]) -> dict[Path, str]:
    """By each run's real path, from the pairs of --name."""
    names: dict[Path, str] = {}
    for run, name in pairs:
        if (path := user_path(run).resolve()) not in map(Path.resolve, runs):
            raise ParalabError(f"--name takes one of the runs, and then its name. {run} is none.")
        if (name := name.strip()) in ("", "Copy"):
            raise ParalabError("A name can be neither blank nor Copy, which every table has.")
        if names.setdefault(path, name) != name:
            raise ParalabError(f"{run} has two names. Give it one.")
    return names


def in_rows(
    runs: Sequence[Named], names: Mapping[Path, str], each: bool = False
) -> dict[str, list[str]]:
    """The runs of each row, by its name. The row of the first run comes first."""
    given = {run.name: names[path] for run in runs if (path := run.path.resolve()) in names}
    taken, row_of = {*given.values(), "Copy"}, dict(given)
    for seeds in [[run] for run in runs] if each else _by_recipe(runs):
        named = {given[run.name] for run in seeds if run.name in given}
        if not (rest := [run.name for run in seeds if run.name not in given]):
            continue
        if len(named) > 1:
            raise ParalabError(f"{rest[0]} has the recipe of runs with several names. Name it too.")
        if not named:
            shared = re.sub(r"(?i)[-_. /]?seed[-_ =]?\d+", "", rest[0]) if rest[1:] else rest[0]
            is_free = shared and shared not in taken | {r.name for r in runs if r.name not in rest}
            if (name := shared if is_free else rest[0]) in taken:
                raise ParalabError(f"{name} is the name of a run already. Choose another.")
            taken.add(name)
        row_of |= dict.fromkeys(rest, named.pop() if named else name)
    rows = _grouped(runs, lambda run: row_of[run.name])
    return {row_of[row[0].name]: [run.name for run in row] for row in rows}


def _by_recipe(runs: Sequence[Named]) -> Iterable[list[Named]]:
    """A seed that recurs is no further sample: the code has changed, or the model was edited."""
    for alike in _grouped(runs, lambda run: run.origin.system or run.path):
        are_seeds = len({run.origin.seed for run in alike}) == len(alike)
        for part in [alike] if are_seeds else _grouped(alike, lambda run: run.origin.commit):
            by_seed = _grouped(part, lambda run: run.origin.seed)
            yield [first for first, *_ in by_seed]
            for first, *repeats in by_seed:
                for run in repeats:
                    log.warning("%s repeats the seed of %s.", run.name, first.name)
                    yield [run]


def _grouped(runs: Sequence[Named], key: Callable[[Named], Hashable]) -> list[list[Named]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())


def summed_up(
    rows: Mapping[str, Sequence[str]],
    scores: Mapping[str, dict[str, Any]],
    estimates: Mapping[str, Mapping[str, Estimate]],
) -> dict[str, Row]:
    """`scores` and `estimates` are by run."""
    found: dict[str, Row] = {}
    for number, (name, runs) in enumerate(rows.items()):
        means = {
            figure: MeanOverSeeds([estimates[run][figure] for run in runs], number)
            for figure in estimates[runs[0]]
            if all(figure in estimates[run] for run in runs)
        }
        if not found:
            first = means
        own = mean_scores([scores[run] for run in runs], means) if runs[1:] else scores[runs[0]]
        differences = {f: mean.minus(first[f]) for f, mean in means.items() if found and f in first}
        found[name] = Row(list(runs), own, differences)
    return found


def mean_scores(seeds: Sequence[dict[str, Any]], means: Mapping[str, Estimate]) -> dict[str, Any]:
    """The standard deviation is a sample's, with n - 1."""
    added = {name: [seed["added"][name] for seed in seeds] for name in seeds[0].get("added", ())}
    values = {figure: [seed[figure] for seed in seeds] for figure in means} | added
    scores = {name: seeds[0][name] for name in ("items", "signature", "copy")}
    if presets := dict.fromkeys(seed["preset"] for seed in seeds if "preset" in seed):
        scores["preset"] = ", ".join(presets)
    for count in ("missing", "seen_in_training"):
        if any(count in seed for seed in seeds):
            scores[count] = round(fmean(seed.get(count, 0) for seed in seeds), 1)
    return (
        scores
        | {figure: mean.value for figure, mean in means.items()}
        | ({"added": {name: fmean(own) for name, own in added.items()}} if added else {})
        | {"intervals": {figure: mean.interval for figure, mean in means.items()}}
        | {"seeds": len(seeds), "sd": {name: stdev(own) for name, own in values.items()}}
    )
