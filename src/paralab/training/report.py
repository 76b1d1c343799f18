"""How every run starts and finishes: early checks, and then saving, scoring and a report."""

import logging
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from paralab.config import changed
from paralab.data.dataset import Dataset
from paralab.data.splits import clear_of
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.errors import ParalabError
from paralab.evaluation.evaluate import evaluate, items
from paralab.evaluation.protocols import get_protocol
from paralab.evaluation.report import score_table
from paralab.evaluation.results import Record, record_training_hashes
from paralab.inference.paraphraser import Answer, Paraphraser
from paralab.inference.selector import load_selector
from paralab.inference.settings import SELECTOR
from paralab.model_folder import ModelFolder
from paralab.training.distributed import is_main_process
from paralab.training.run import Run
from paralab.training.tracking import Table

log = logging.getLogger(__name__)

SHOWN = 5


class Scored(NamedTuple):
    answers: list[Answer]
    records: list[Record]
    scores: dict[str, dict[str, Any]]  # by name; empty if the split has no references
    section: dict[str, str]  # of the report


class Details(NamedTuple):
    """What a method adds to the end of its run."""

    figures: Mapping[str, Any] = {}  # for metrics.json
    tables: Mapping[str, Table] = {}  # for W&B
    sections: Mapping[str, str] = {}  # of the report
    commands: Sequence[str] = ()  # to try next


def start(run: Run, dataset: Dataset | None) -> None:
    """Show now any fault that would otherwise spoil the end. `dataset` is the one to score on."""
    settings = run.settings
    if dataset and has_references(dataset, settings.report_split):
        get_protocol(settings.protocol).prepare()
    _try_selector(run, is_needed=bool(dataset) and settings.report_preset == "best")
    if is_main_process():
        log.info("Training %s on %s, in %s", run.method, run.dataset, run.path)


def _try_selector(run: Run, is_needed: bool) -> None:
    """A machine that is offline can still train, and is then scored under the preset `fast`."""
    settings: Any = run.settings
    name = settings.decoding.selection.selector
    optional = name == SELECTOR and not settings.bundle
    if not name or (optional and not is_needed):
        return
    try:
        load_selector(name, settings.decoding.precision)
    except ParalabError as error:
        if not optional:
            raise
        log.warning("%s\nThis run will be scored with the preset fast.", error)
        run.settings = changed(settings, {"report_preset": "fast"})


def finish(
    model: Paraphraser,
    data: ParaphraseDataModule,
    run: Run,
    variants: Callable[[Any], Mapping[str, Paraphraser]] | None = None,
    details: Callable[[Any, Scored], Details] = lambda model, scored: Details(),
) -> str | None:
    """Save the model, load it as its users will have it, and score that.

    Args:
        variants: The models to score, by name, from the loaded one. The first is the run's.
        details: What to add, from the loaded model and its scores.

    Returns:
        In the main process, a report for people to read.
    """
    if not is_main_process():
        return None
    record_training_hashes(run.path, data.dataset.train + data.paired_dataset.train)
    run.save(model, data.label)
    model = run.load(ModelFolder.open(run.model))
    scored = _score(variants(model) if variants else {run.method: model}, data.dataset, run)
    added = details(model, scored)
    scores = {"scores": next(iter(scored.scores.values()))} if scored.scores else {}
    run.finish(scored.records, {**scores, **added.figures}, added.tables)

    preset = run.settings.report_preset
    flags = [] if preset == "best" else ["--preset", preset]
    commands = [paraphrase_command(run.path, scored.answers, *flags), *added.commands]
    shown = scored.answers[:SHOWN]
    first = "\n".join(a.to_text() + ("" if a.paraphrases else "\n  (none)") for a in shown)
    ending = {"The first paraphrases": first, "Try next": "\n".join(commands)}
    return layout({**scored.section, **added.sections, **ending})


def has_references(dataset: Dataset, split: str) -> bool:
    return any(len(cluster) > 1 for cluster in dataset.split(split))


def _score(models: Mapping[str, Paraphraser], dataset: Dataset, run: Run) -> Scored:
    settings = run.settings
    split, preset = settings.report_split, settings.report_preset
    if not has_references(dataset, split):
        sources = [cluster[0] for cluster in dataset.split(split)[: 4 * SHOWN]]
        answers = list(next(iter(models.values())).answers(sources, preset=preset))
        section = {"No scores": f"The {split} split of {dataset.label} has no references."}
        return Scored(answers, list(map(Record.of, answers)), {}, section)

    clusters = items(dataset, split, settings.report_items)
    with run.clock.timing("evaluation"):
        how = settings.protocol, preset, settings.report_judge
        results = [evaluate(model, clusters, *how) for model in models.values()]
    leaks = len(clusters) - len(clear_of(dataset.train, clusters))  # in splits kept as given
    leakage = {"seen_in_training": leaks} if leaks else {}
    scores = {name: result.scores | leakage for name, result in zip(models, results, strict=True)}
    title = f"Scores on {len(clusters):,} {split} items of {dataset.label}"
    return Scored(results[0].answers, results[0].records, scores, {title: score_table(scores)})


def layout(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"== {title}\n\n{body}" for title, body in sections.items())


def command(*arguments: object) -> str:
    # Under make the command is not on the PATH, so name it as it was called.
    program = sys.argv[0] if Path(sys.argv[0]).name == "paralab" else "paralab"
    return shlex.join([program, *map(str, arguments)])


def paraphrase_command(run: Path, answers: Sequence[Answer], *flags: str) -> str:
    source = next((answer.source for answer in answers if answer.paraphrases), answers[0].source)
    return command("paraphrase", run, source, "-n", 3, *flags)
