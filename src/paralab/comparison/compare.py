"""Which runs compare, and by how much they differ. Scores are computed afresh from the outputs."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paralab import methods
from paralab.comparison.runs import Run, names, open_runs
from paralab.data.dataset import Dataset
from paralab.decoding.settings import Preset
from paralab.errors import ParalabError
from paralab.evaluation.bootstrap import Difference
from paralab.evaluation.evaluate import as_items, first, items, provenance, run_model, shares
from paralab.evaluation.protocols import figures, get_protocol
from paralab.training import seen

log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    title: str
    signature: str
    runs: list[Run]
    scores: dict[str, dict[str, Any]]  # by run, as `score` gives them
    differences: dict[str, dict[str, Difference]]  # from the first run: by run, and by figure


def saved(
    paths: Sequence[Path],
    protocol: str | None = None,
    limit: int | None = None,
    separately: bool = False,
) -> list[list[Run]]:
    """The runs with the outputs that they saved, grouped by signature."""
    groups = defaultdict(list)
    for run in open_runs(paths):
        run = run._replace(protocol=protocol or run.protocol, records=first(run.records, limit))
        groups[_signature(run)].append(run)
    if len(groups) > 1 and not separately:
        listing = "".join(f"\n  {run.name}: {key}" for key, own in groups.items() for run in own)
        raise ParalabError(
            "These runs do not compare, because their signatures differ. Score them alike with "
            f"--protocol, --limit or --data, or ask for a table each with --separately.{listing}"
        )
    return list(groups.values())


def across_datasets(
    paths: Sequence[Path],
    folders: Sequence[Path | str],
    protocol: str | None = None,
    limit: int | None = None,
    preset: Preset = "best",
) -> list[list[Run]]:
    """Each model's outputs on each dataset's test split: the cross-domain table."""
    get_protocol(protocol := protocol or "ruler").prepare()
    tests = [(own.label, items(own, "test", limit)) for own in map(Dataset.load, folders)]
    models = [methods.load(path) for path in paths]
    groups: list[list[Run]] = []
    for label, clusters in tests:
        groups.append([])
        for name, path, model in zip(names(paths), paths, models, strict=True):
            log.info("Running %s on %s", name, label)
            leaks = seen.warn_of_leaks(path, clusters)
            _, records = run_model(model, clusters, preset=preset)
            data, chosen = f"test items of {label}", provenance(model, preset)
            chosen |= {"seen_in_training": leaks} if leaks else {}
            groups[-1].append(Run(name, path, data, protocol, records, chosen))
    return groups


def compare(runs: list[Run], judge: bool = False) -> Comparison:
    """`runs` share a signature. With `judge`, those that lack the judges' verdicts get them."""
    if judge:
        from paralab.evaluation.judges import judged, refuse_as_selector

        for run in runs:
            refuse_as_selector(run.provenance.get("selector"))
        runs = [r if shares(r.records) else r._replace(records=judged(r.records)) for r in runs]
    baseline, protocol = runs[0], get_protocol(runs[0].protocol)
    copies = [item._replace(output=item.source) for item in as_items(baseline.records)]
    tallies = {r.name: protocol.tally(as_items(r.records)) | shares(r.records) for r in runs}
    copy, base = protocol.tally(copies), tallies[baseline.name]
    common = {"items": len(copies), "signature": _signature(baseline), "copy": figures(copy)}
    missing = {r.name: sum(not record.written.strip() for record in r.records) for r in runs}
    return Comparison(
        title=f"{len(copies):,} {baseline.data}",
        signature=_signature(baseline),
        runs=runs,
        scores={
            r.name: figures(tallies[r.name]) | common | r.provenance | {"missing": missing[r.name]}
            for r in runs
        },
        differences={
            name: {figure: own[figure].minus(base[figure]) for figure in own if figure in base}
            for name, own in [*tallies.items(), ("Copy", copy)][1:]
        },
    )


def _signature(run: Run) -> str:
    return get_protocol(run.protocol).signature(as_items(run.records))
