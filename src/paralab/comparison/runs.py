"""A finished run, or a saved evaluation, as a comparison reads it."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paralab.data.files.file import File, read_lines
from paralab.data.files.formats import json_document
from paralab.errors import ParalabError
from paralab.evaluation.records import Record, read_records
from paralab.training.run_folder import METRICS, outputs_file

Curve = list[tuple[float, float]]  # step and value
_PROVENANCE = ("preset", "novelty", "selector", "seen_in_training")


class Run(NamedTuple):
    name: str
    path: Path
    data: str  # the split and its dataset, for people
    protocol: str
    records: list[Record]
    provenance: dict[str, Any]  # how its outputs were chosen, if by a model of ours

    def curves(self) -> dict[str, Curve]:
        """By "stage: metric"."""
        curves: dict[str, Curve] = {}
        for log in sorted(self.path.glob("logs/*/metrics.csv")):
            try:
                for row in csv.DictReader(read_lines(log)):
                    for metric, value in row.items():
                        if value and "/" in metric:
                            curve = curves.setdefault(f"{log.parent.name}: {metric}", [])
                            curve.append((float(row["step"]), float(value)))
            except (ValueError, TypeError, KeyError, csv.Error) as error:
                raise ParalabError(f"{log} is damaged ({error}). Remove it to go on.") from error
        return curves

    def rules_followed(self) -> Counter[str]:
        return Counter(record.rule for record in self.records if record.rule)


def open_runs(paths: Sequence[Path]) -> list[Run]:
    return [_open(path, name) for path, name in zip(paths, names(paths), strict=True)]


def names(paths: Sequence[Path]) -> list[str]:
    """The folders' own names, or where those repeat, their paths."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise ParalabError("The same run is named twice. Name each once.")
    short = [path.resolve().name for path in paths]
    distinct = short if len(set(short)) == len(short) else map(str, paths)
    return ["Copy/" if name == "Copy" else name for name in distinct]  # tables have a Copy row


def _open(path: Path, name: str) -> Run:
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
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise ParalabError(
            f"{path} holds no paraphrase scores. Score its model with `paralab evaluate --out`, "
            "or give compare a dataset with --data."
        ) from error
    records = read_records(file := outputs_file(path, split))
    if len(records) != count:
        raise ParalabError(f"{file} was cut or edited: it has {len(records)} of {count} items.")
    chosen = {k: v for k, v in metrics["scores"].items() if k in _PROVENANCE}
    return Run(name, path, f"{split} items of {dataset}", protocol, records, chosen)
