"""paralab evaluate and score"""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paralab import methods
from paralab.cli.arguments import add_table_flags, user_path
from paralab.cli.models import DECODING_HELP, MODEL_HELP, add_preset_flags
from paralab.data.dataset import SPLITS, Dataset
from paralab.data.files import columns
from paralab.data.files.columns import Column, read_aligned
from paralab.errors import ParalabError
from paralab.training import seen
from paralab.training.run_folder import outputs_file, require_free, write_results

if TYPE_CHECKING:
    from paralab.evaluation.records import Record

PROTOCOL_HELP = "ruler, ruler-cased, hrq or set2seq; by default ruler, or that of a run's outputs"
JUDGE_HELP = "add the kept, reworded, fluent and good shares; slow, and downloads 2 GB"

_ROLES = {"output": columns.OUTPUT, "source": columns.SOURCE, "reference": columns.REFERENCE}


def add_verbs(verbs: Any) -> None:
    verb = verbs.add_parser("evaluate", help="score a model on a dataset", epilog=DECODING_HELP)
    verb.set_defaults(verb=_evaluate)
    verb.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    verb.add_argument("--data", metavar="DIR", required=True, help="a prepared dataset")
    verb.add_argument("--split", choices=SPLITS, default="test")
    verb.add_argument("--limit", metavar="N", type=int, help="score only the first N items")
    add_preset_flags(verb)
    _add_shared_flags(verb)

    verb = verbs.add_parser("score", help="score any system's outputs, from aligned files")
    verb.set_defaults(verb=_score, provenance={})
    verb.add_argument("--outputs", type=user_path, metavar="FILE", required=True)
    verb.add_argument("--sources", type=user_path, metavar="FILE", required=True)
    verb.add_argument("--references", type=user_path, metavar="FILE", required=True, nargs="+")
    for role in _ROLES:
        verb.add_argument(f"--{role}-column", metavar="NAME", help="of a table, or its number")
    add_table_flags(verb)
    _add_shared_flags(verb)


def _add_shared_flags(verb: ArgumentParser) -> None:
    verb.add_argument("--protocol", metavar="NAME", help=PROTOCOL_HELP)
    verb.add_argument("--judge", action="store_true", help=JUDGE_HELP)
    verb.add_argument("--format", choices=["text", "json"], default="text")
    verb.add_argument(
        "--out", type=user_path, metavar="DIR", help="also save the result, for compare"
    )


def _evaluate(options: Namespace) -> None:
    from paralab.evaluation.evaluate import items, provenance, run_model
    from paralab.evaluation.judges import refuse_as_selector

    _check(options)
    dataset = Dataset.load(options.data)
    clusters = items(dataset, options.split, options.limit)
    leaks = seen.warn_of_leaks(options.model, clusters)
    model = methods.load(options.model, options.decoding)
    options.provenance = provenance(model, options.preset, options.novelty)
    options.provenance |= {"seen_in_training": leaks} if leaks else {}
    if options.judge:
        refuse_as_selector(options.provenance.get("selector"))
    _, records = run_model(model, clusters, preset=options.preset, novelty=options.novelty)
    _report(records, options.model, dataset.label, options.split, options)


def _score(options: Namespace) -> None:
    from paralab.evaluation.records import Record

    def column(path: Path, role: str) -> Column:
        name = getattr(options, f"{role}_column")
        return Column(path, _ROLES[role], name, f"--{role}-column", options.sheet, options.header)

    options.protocol = options.protocol or _protocol_of(options.outputs)
    _check(options)
    files = [column(options.outputs, "output"), column(options.sources, "source")]
    files += [column(path, "reference") for path in options.references]
    records = [
        Record(sources[0], [{"text": output}] if output else [], list(chain(*lists)))
        for (output, *_), sources, *lists in read_aligned(files)
    ]
    _report(records, options.outputs.name, options.sources.name, "test", options)


def _protocol_of(outputs: Path) -> str | None:
    """If they are a run's, so that scoring them again gives its figures."""
    from paralab.comparison.runs import open_runs

    with suppress(ParalabError):
        if outputs in (outputs_file(outputs.parent, split) for split in SPLITS):
            return open_runs([outputs.parent])[0].protocol
    return None


def _check(options: Namespace) -> None:
    """What could fail after the slow part."""
    from paralab.evaluation.protocols import get_protocol

    options.protocol = options.protocol or "ruler"
    get_protocol(options.protocol).prepare()
    if options.out:
        require_free(options.out)


def _report(records: list["Record"], name: str, data: str, split: str, options: Namespace) -> None:
    try:
        if options.judge:
            from paralab.evaluation.judges import judged

            records = judged(records)
    finally:  # if the judges fail, the outputs that took so long are still scored and saved
        _show(records, name, data, split, options)


def _show(records: list["Record"], name: str, data: str, split: str, options: Namespace) -> None:
    from paralab.evaluation.evaluate import score_records
    from paralab.evaluation.report import score_table

    scores = score_records(records, options.protocol) | options.provenance
    if options.format == "json":
        print(json.dumps(scores | {"dataset": data, "split": split}))
    else:
        print(f"{len(records):,} {split} items of {data}\n\n{score_table({name: scores})}")
    if options.out:
        write_results(options.out, None, data, split, records, {"scores": scores})
