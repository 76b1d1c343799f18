"""paralab evaluate, score, check, compare and ratings"""

import json
import logging
import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections import Counter
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from paralab import methods
from paralab.cli.arguments import add_table_flags
from paralab.cli.models import DECODING_HELP, KEEP_HELP, MODEL_HELP, add_preset_flags
from paralab.data.dataset import SPLITS, Dataset
from paralab.data.files import columns
from paralab.data.files.columns import Column, read_aligned
from paralab.errors import ParalabError
from paralab.inference.check import check
from paralab.inference.settings import FAIR_SCORE, PRESETS, Preset
from paralab.io import user_path, write_text
from paralab.model_folder import ModelFolder

if TYPE_CHECKING:
    from paralab.evaluation.results import Record

log = logging.getLogger(__name__)

PROTOCOL_HELP = "ruler, ruler-cased, hrq or set2seq; by default ruler, or that of a run's outputs"
JUDGE_HELP = "the kept, reworded, fluent and good shares (500 MB); given by default, unless offline"
METRIC_HELP = (
    "add bertscore, self_bertscore, bert_ibleu, parascore or parascore_free (1.4 GB), or a "
    "torchmetrics Metric by its import path; repeatable"
)
COLUMN_HELP = "of a table, or its number"
RUN_HELP = "a run folder, or the --out of evaluate or score"
FORMATS = {".txt": "text", ".md": "markdown", ".tex": "latex", ".html": "html", ".json": "json"}

_ROLES = {"output": columns.OUTPUT, "source": columns.SOURCE, "reference": columns.REFERENCE}


def add_scoring(verbs: Any) -> None:
    verb = verbs.add_parser("evaluate", help="score a model on a dataset", epilog=DECODING_HELP)
    verb.set_defaults(verb=_evaluate)
    verb.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    verb.add_argument("--data", metavar="DIR", required=True, help="a prepared dataset")
    verb.add_argument("--split", choices=SPLITS, default="test")
    verb.add_argument("--limit", metavar="N", type=int, help="score only the first N items")
    add_preset_flags(verb)
    _add_shared_flags(verb)

    verb = verbs.add_parser("score", help="score any system's outputs, from aligned files")
    verb.set_defaults(verb=_score, chosen={})
    _add_files(verb)
    verb.add_argument("--references", type=user_path, metavar="FILE", nargs="+", default=[])
    verb.add_argument("--reference-column", metavar="NAME", help=COLUMN_HELP)
    _add_shared_flags(verb)

    verb = verbs.add_parser("check", help="accept or refuse any system's outputs, by best's checks")
    verb.set_defaults(verb=_check_outputs, references=[])
    _add_files(verb)
    verb.add_argument("--keep", metavar="PHRASE", action="append", default=[], help=KEEP_HELP)
    verb.add_argument(
        "--min-score", metavar="X", type=float, default=FAIR_SCORE, help=f"by default {FAIR_SCORE}"
    )
    verb.add_argument("--format", choices=["text", "jsonl"], default="text")


def _add_files(verb: ArgumentParser) -> None:
    for role in ("source", "output"):
        verb.add_argument(f"--{role}s", type=user_path, metavar="FILE", required=True)
        verb.add_argument(f"--{role}-column", metavar="NAME", help=COLUMN_HELP)
    add_table_flags(verb)


def _add_measures(verb: ArgumentParser) -> None:
    verb.add_argument("--judge", action=BooleanOptionalAction, help=JUDGE_HELP)
    verb.add_argument("--metric", metavar="NAME", action="append", default=[], help=METRIC_HELP)


def _add_shared_flags(verb: ArgumentParser) -> None:
    verb.add_argument("--protocol", metavar="NAME", help=PROTOCOL_HELP)
    _add_measures(verb)
    verb.add_argument("--format", choices=["text", "json"], default="text")
    verb.add_argument(
        "--out", type=user_path, metavar="DIR", help="also save the result, for compare"
    )


def _evaluate(options: Namespace) -> None:
    from paralab.evaluation.evaluate import items, run_model
    from paralab.evaluation.provenance import (
        decoding_format,
        digest,
        how_chosen,
        provenance,
        shareable,
    )
    from paralab.evaluation.results import count_leakage, training_of
    from paralab.training.settings import FREE_TEXT

    _prepare(options, has_references=True)
    dataset = Dataset.load(options.data)
    clusters = items(dataset, options.split, options.limit)
    leaks = count_leakage(options.model, clusters)
    model = methods.load(options.model, options.decoding)
    options.chosen = how_chosen(model, options.preset, options.novelty)
    options.chosen |= {"seen_in_training": leaks} if leaks else {}
    recipe = {"model": str(options.model), "decoding": shareable(options.decoding, FREE_TEXT)}
    options.provenance = provenance(recipe, digest(dataset), decoding_format(options.chosen))
    options.provenance["training"] = training_of(options.model)
    _, records = run_model(model, clusters, preset=options.preset, novelty=options.novelty)
    _report(records, options.model, dataset.label, options.split, options)


def _score(options: Namespace) -> None:
    from paralab.evaluation.provenance import digest, provenance
    from paralab.evaluation.results import Record

    options.protocol = options.protocol or _protocol_of(options.outputs)
    _prepare(options, bool(options.references))
    records = [
        Record(sources[0], [{"text": output}] if output else [], list(chain(*lists)))
        for (output, *_), sources, *lists in _read(options)
    ]
    if options.references and not any(text for record in records for text in record.references):
        raise ParalabError("The references are all blank. Mend them, or leave out --references.")
    data = [[record.source, *record.references] for record in records]
    options.provenance = provenance({}, digest(data), {})  # the outputs are not of our making
    _report(records, options.outputs.name, options.sources.name, "test", options)


def _read(options: Namespace) -> list[list[list[str]]]:
    """For each item: its outputs, its sources, and its references from each file."""

    def column(path: Path, role: str) -> Column:
        name = getattr(options, f"{role}_column")
        return Column(path, _ROLES[role], name, f"--{role}-column", options.sheet, options.header)

    files = [column(options.outputs, "output"), column(options.sources, "source")]
    return read_aligned(files + [column(path, "reference") for path in options.references])


def _check_outputs(options: Namespace) -> None:
    if not (items := _read(options)):
        raise ParalabError("There is nothing to check. Give at least one source and its output.")
    outputs, sources = ([item[side][0] for item in items] for side in (0, 1))
    refusals = Counter[str]()
    for found in check(sources, outputs, options.keep, options.min_score):
        print(found.to_json() if options.format == "jsonl" else found.to_text(), flush=True)
        refusals.update([re.sub('".*"', '"..."', found.reason)] if found.reason else [])
    log.info("Accepted %s of %s.", f"{len(items) - refusals.total():,}", f"{len(items):,}")
    for reason, count in refusals.most_common():
        log.info("%7s  %s", f"{count:,}", reason)


def _protocol_of(outputs: Path) -> str | None:
    """If they are a run's, so that scoring them again gives its figures."""
    from paralab.evaluation.compare import open_runs
    from paralab.evaluation.results import outputs_file

    with suppress(ParalabError):
        if outputs in (outputs_file(outputs.parent, split) for split in SPLITS):
            return open_runs([outputs.parent])[0].protocol
    return None


def _prepare(options: Namespace, has_references: bool) -> None:
    """What could fail after the slow part."""
    from paralab.evaluation.added_metrics import require_usable, resolve
    from paralab.evaluation.protocols import get_protocol
    from paralab.evaluation.results import require_free

    options.protocol = options.protocol or "ruler"
    get_protocol(options.protocol).prepare()
    require_usable(resolve(options.metric), has_references)
    if options.out:
        require_free(options.out)


def _report(records: list["Record"], name: str, data: str, split: str, options: Namespace) -> None:
    from paralab.evaluation.judges import judged

    try:
        if options.judge is not False:
            records = judged(records, required=bool(options.judge))
    finally:  # if the judges fail, the outputs that took so long are still scored and saved
        _show(records, name, data, split, options)


def _show(records: list["Record"], name: str, data: str, split: str, options: Namespace) -> None:
    from paralab.evaluation.evaluate import score_records
    from paralab.evaluation.report import score_table
    from paralab.evaluation.results import write_results

    scores = score_records(records, options.protocol, options.metric) | options.chosen
    if options.format == "json":
        print(json.dumps(scores | {"dataset": data, "split": split} | options.provenance))
    else:
        print(f"{len(records):,} {split} items of {data}\n\n{score_table({name: scores})}")
    if options.out:
        made = options.provenance
        write_results(options.out, None, data, split, records, {"scores": scores}, made)


def add_comparing(verbs: Any) -> None:
    verb = verbs.add_parser("compare", help="set runs side by side, with the mean over seeds")
    verb.set_defaults(verb=_compare)
    flag = verb.add_argument
    runs = {"type": user_path, "metavar": "RUN", "nargs": "+"}
    flag("runs", **runs, help=f"{RUN_HELP}; the first is the baseline")
    naming = {"nargs": 2, "metavar": ("RUN", "NAME"), "action": "append", "default": []}
    flag("--name", **naming, help="name the row that RUN is in; runs of one name share a row")
    flag("--each", action="store_true", help="a row for each run, and none for a recipe's seeds")
    flag("--data", metavar="DIR", nargs="+", help="run each model on each dataset's test split")
    flag("--preset", choices=PRESETS, help="with --data, the preset of every model; else best")
    flag("--protocol", metavar="NAME", help=f"score all under {PROTOCOL_HELP}")
    flag("--limit", metavar="N", type=int, help="score only the first N items")
    flag("--separately", action="store_true", help="allow several signatures, a table for each")
    _add_measures(verb)
    flag("--format", choices=FORMATS.values(), help="else by the ending of --out, or text")
    flag("--out", type=user_path, metavar="FILE", help="a new file; else standard output")

    steps = verbs.add_parser("ratings", help="blind rating sheets").add_subparsers(required=True)
    verb = steps.add_parser("export", help="write a shuffled sheet for each rater")
    verb.set_defaults(verb=_export_ratings)
    flag = verb.add_argument
    flag("runs", **runs, help=RUN_HELP)
    flag("--out", type=user_path, metavar="DIR", required=True, help="a new folder")
    flag("--criteria", choices=["ruler", "set2seq"], default="ruler", help="which paper's")
    flag("--items", type=int, metavar="N", default=100, help="inputs to sample")
    flag("--raters", type=int, metavar="N", default=3)
    flag("--seed", type=int, default=0)

    verb = steps.add_parser("read", help="turn filled sheets into means and Cohen's kappa")
    verb.set_defaults(verb=_read_ratings)
    flag = verb.add_argument
    flag("folder", type=user_path, metavar="DIR", help="the folder that export wrote")
    flag(
        "sheets", type=user_path, metavar="SHEET", nargs="*", help="one a rater; else those in DIR"
    )
    flag("--format", choices=["text", "markdown", "latex", "json"], default="text")


def _compare(options: Namespace) -> None:
    from paralab.evaluation.compare import across_datasets, compare, saved
    from paralab.evaluation.page import render
    from paralab.evaluation.seeds import in_rows, names_given

    if options.out and options.out.exists():
        raise ParalabError(f"{options.out} exists. Remove it, or name another file with --out.")
    if options.preset and not options.data:
        raise ParalabError("Saved outputs keep their preset. To write new ones, add --data.")
    names = names_given(options.runs, options.name)
    if options.data:
        preset: Preset = options.preset or "best"
        groups = across_datasets(
            options.runs, options.data, methods.load, options.protocol, options.limit, preset
        )
    else:
        groups = saved(options.runs, options.protocol, options.limit, options.separately)
    comparisons = [
        compare(runs, options.judge, options.metric, in_rows(runs, names, options.each))
        for runs in groups
    ]
    style = options.format or FORMATS.get(options.out and options.out.suffix.lower(), "text")
    text = render(comparisons, style, _rule_scores)
    if options.out:
        write_text(options.out, text + "\n")
        log.info("Wrote %s", options.out)
    else:
        print(text)


def _rule_scores(run: Path) -> dict[str, float]:
    from paralab.ruler.rulebook import RULES_FILE, Rulebook

    path = (ModelFolder.find(run) or run) / RULES_FILE
    entries = Rulebook.read(path).entries if path.is_file() else []
    return {str(entry.rule): entry.score for entry in entries}


def _export_ratings(options: Namespace) -> None:
    from paralab.evaluation.compare import open_runs
    from paralab.evaluation.ratings import export

    runs = open_runs(options.runs)
    sheets = export(
        runs, options.out, options.criteria, options.items, options.raters, options.seed
    )
    log.info("Give each rater one sheet, and keep key.json from them.")
    print(*sheets, sep="\n")


def _read_ratings(options: Namespace) -> None:
    from paralab.evaluation.ratings import read, render

    print(render(read(options.folder, options.sheets), options.format))
