"""Which runs compare, and by how much they differ. Scores are computed afresh from the outputs."""

import csv
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paralab.data.dataset import Dataset
from paralab.data.files.file import File, read_lines
from paralab.data.files.formats import json_document
from paralab.errors import ParalabError
from paralab.evaluation.added_metrics import Wanted, added_signature, resolve
from paralab.evaluation.bootstrap import Difference
from paralab.evaluation.evaluate import as_items, first, items, run_model, shares
from paralab.evaluation.judges import JUDGES, judged
from paralab.evaluation.protocols import figures, get_protocol, measured
from paralab.evaluation.provenance import decoding_format, how_chosen, provenance
from paralab.evaluation.results import (
    METRICS,
    Record,
    count_leakage,
    outputs_file,
    read_records,
    training_of,
)
from paralab.evaluation.seeds import Origin, Row, summed_up
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.settings import Preset

log = logging.getLogger(__name__)

Curve = list[tuple[float, float]]  # step and value
_CHOSEN = ("preset", "precision", "runtime", "novelty", "selector", "seen_in_training")


class SavedOutputs(NamedTuple):
    name: str
    path: Path
    data: str  # the split and its dataset, for people
    protocol: str
    records: list[Record]
    chosen: dict[str, Any]  # how its outputs were, if by a model of ours
    origin: Origin

    def curves(self) -> dict[str, Curve]:
        """By "stage: metric"."""
        curves: dict[str, Curve] = {}
        for file in sorted(self.path.glob("logs/*/metrics.csv")):
            try:
                for row in csv.DictReader(read_lines(file)):
                    for metric, value in row.items():
                        if value and "/" in metric:
                            curve = curves.setdefault(f"{file.parent.name}: {metric}", [])
                            curve.append((float(row["step"]), float(value)))
            except (ValueError, TypeError, KeyError, csv.Error) as error:
                raise ParalabError(f"{file} is damaged ({error}). Remove it to go on.") from error
        return curves

    def rules_followed(self) -> Counter[str]:
        return Counter(rule for r in self.records if r.rule for rule in r.rule.split(" :: "))


class Comparison(NamedTuple):
    title: str
    signature: str
    runs: list[SavedOutputs]
    scores: dict[str, dict[str, Any]]  # by run, as `score` gives them
    differences: dict[str, dict[str, Difference]]  # from the first run: by run, and by figure
    rows: dict[str, Row]  # the same for the tables, where a recipe's seeds are one; Copy is last


def open_runs(paths: Sequence[Path]) -> list[SavedOutputs]:
    return [_open(path, name) for path, name in zip(paths, _names(paths), strict=True)]


def _names(paths: Sequence[Path]) -> list[str]:
    """The folders' own names, or where those repeat, their paths."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ParalabError("The same run is named twice. Name each once.")
    short = [path.resolve().name for path in paths]
    distinct = short if len(set(short)) == len(short) else map(str, paths)
    return ["Copy/" if name == "Copy" else name for name in distinct]  # tables have a Copy row


def _open(path: Path, name: str) -> SavedOutputs:
    if not (path / METRICS).is_file():
        cause = f"it has no {METRICS}" if path.is_dir() else "there is no such folder"
        raise ParalabError(
            f"{path} is not a finished run: {cause}. Name a run folder, or the --out of "
            "`paralab evaluate` or `paralab score`."
        )
    metrics = json_document(File(path / METRICS))
    try:
        split, dataset = metrics["split"], metrics["dataset"]
        fields = dict(field.split(":") for field in metrics["scores"]["signature"].split("|"))
        protocol, count = fields["protocol"], int(fields["items"])
        chosen = {k: v for k, v in metrics["scores"].items() if k in _CHOSEN}
        origin = Origin.of(metrics, chosen)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ParalabError(
            f"{path} holds no paraphrase scores. Score its model with `paralab evaluate --out`, "
            "or give compare a dataset with --data."
        ) from error
    records = read_records(file := outputs_file(path, split))
    if len(records) != count:
        raise ParalabError(f"{file} was cut or edited: it has {len(records)} of {count} items.")
    if not metrics["scores"]["signature"].endswith(JUDGES):  # any verdicts are another judge's
        records = [record._replace(verdict=None) for record in records]
    data = f"{split} items of {dataset}"
    return SavedOutputs(name, path, data, protocol, records, chosen, origin)


def saved(
    paths: Sequence[Path],
    protocol: str | None = None,
    limit: int | None = None,
    separately: bool = False,
) -> list[list[SavedOutputs]]:
    """The runs with the outputs that they saved, grouped by signature."""
    groups = defaultdict(list)
    for run in open_runs(paths):
        run = run._replace(protocol=protocol or run.protocol, records=first(run.records, limit))
        groups[_signature(run)].append(run)
    if len(groups) > 1 and not separately:
        listing = "".join(f"\n  {run.name}: {key}" for key, runs in groups.items() for run in runs)
        raise ParalabError(
            "These runs do not compare, because their signatures differ. Score them alike with "
            f"--protocol, --limit or --data, or ask for a table each with --separately.{listing}"
        )
    return list(groups.values())


def across_datasets(
    paths: Sequence[Path],
    folders: Sequence[Path | str],
    load: Callable[[Path], Paraphraser],
    protocol: str | None = None,
    limit: int | None = None,
    preset: Preset = "best",
) -> list[list[SavedOutputs]]:
    """Each model's outputs on each dataset's test split: the cross-domain table.

    `load` opens the model at one of the `paths`.
    """
    get_protocol(protocol := protocol or "ruler").prepare()
    tests = [
        (dataset.label, items(dataset, "test", limit)) for dataset in map(Dataset.load, folders)
    ]
    models = list(map(load, paths))
    groups: list[list[SavedOutputs]] = []
    for label, clusters in tests:
        groups.append([])
        for name, path, model in zip(_names(paths), paths, models, strict=True):
            log.info("Running %s on %s", name, label)
            leaks = count_leakage(path, clusters)
            _, records = run_model(model, clusters, preset=preset)
            data, chosen = f"test items of {label}", how_chosen(model, preset)
            chosen |= {"seen_in_training": leaks} if leaks else {}
            made = provenance({}, "", decoding_format(chosen))
            origin = Origin.of(made | {"training": training_of(path)}, chosen)
            groups[-1].append(SavedOutputs(name, path, data, protocol, records, chosen, origin))
    return groups


def compare(
    runs: list[SavedOutputs],
    judge: bool | None = None,
    metrics: Wanted = (),
    rows: Mapping[str, Sequence[str]] | None = None,
) -> Comparison:
    """`runs` share a signature. Those that lack the judge's verdicts get them.

    With `judge` false none has them, and with true it is an error if they cannot.
    `rows` names the runs in each row of the tables; without it each run has its own.
    """
    is_unwanted = judge is False
    for i, run in enumerate(runs := list(runs)):
        if is_unwanted:
            runs[i] = run._replace(records=[r._replace(verdict=None) for r in run.records])
        elif judge is not False and not shares(run.records):
            runs[i] = run._replace(records=judged(run.records, required=bool(judge)))
            judge = judge if shares(runs[i].records) else False  # one warning is enough
    baseline, protocol, added = runs[0], get_protocol(runs[0].protocol), resolve(metrics)
    copies = [item._replace(output=item.source) for item in as_items(baseline.records)]
    found = {r.name: measured(protocol, added, as_items(r.records)) for r in runs}
    tallies = {r.name: found[r.name][0] | shares(r.records) for r in runs}
    copy, base = measured(protocol, added, copies), tallies[baseline.name]
    signature = _signature(baseline) + added_signature(added)
    signature += JUDGES if any(shares(run.records) for run in runs) else ""
    common = {"items": len(copies), "signature": signature, "copy": figures(*copy)}
    missing = {r.name: sum(not record.written.strip() for record in r.records) for r in runs}
    scores = {
        r.name: figures(tallies[r.name], found[r.name][1])
        | common
        | r.chosen
        | {"missing": missing[r.name]}
        for r in runs
    }
    members = {**(rows or {name: [name] for name in scores}), "Copy": ["Copy"]}
    return Comparison(
        title=f"{len(copies):,} {baseline.data}",
        signature=signature,
        runs=runs,
        scores=scores,
        rows=summed_up(members, scores | {"Copy": figures(*copy)}, tallies | {"Copy": copy[0]}),
        differences={
            name: {figure: row[figure].minus(base[figure]) for figure in row if figure in base}
            for name, row in [*tallies.items(), ("Copy", copy[0])][1:]
        },
    )


def _signature(run: SavedOutputs) -> str:
    return get_protocol(run.protocol).signature(as_items(run.records))
