"""The closing report of a run."""

import logging
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from paralab.config import changed
from paralab.data.dataset import Dataset
from paralab.data.splits import clear_of
from paralab.errors import ParalabError
from paralab.evaluation.evaluate import Record, evaluate, items, record_training_hashes
from paralab.evaluation.protocols import get_protocol
from paralab.evaluation.report import score_table
from paralab.inference.paraphraser import Answer, Paraphraser
from paralab.inference.selection import load_selector
from paralab.inference.settings import SELECTOR
from paralab.training.distributed import is_main_process
from paralab.training.run import Run

log = logging.getLogger(__name__)


SHOWN = 5


def layout(sections: Mapping[str, str]) -> str:
    return "\n\n".join(f"== {title}\n\n{body}" for title, body in sections.items())


def first_paraphrases(answers: Sequence[Answer]) -> str:
    return "\n".join(answer.to_text() for answer in answers[:SHOWN])


def command(*arguments: object) -> str:
    # Under make the command is not on the PATH, so name it as it was called.
    program = sys.argv[0] if Path(sys.argv[0]).name == "paralab" else "paralab"
    return shlex.join([program, *map(str, arguments)])


def paraphrase_command(run: Path, answers: Sequence[Answer], *flags: str) -> str:
    source = next((answer.source for answer in answers if answer.paraphrases), answers[0].source)
    return command("paraphrase", run, source, "-n", 3, *flags)


class Scored(NamedTuple):
    answers: list[Answer]
    records: list[Record]
    scores: dict[str, dict[str, Any]]  # by name; empty if the split has no references
    section: dict[str, str]  # of the closing report

    @property
    def metrics(self) -> dict[str, Any]:
        return {"scores": next(iter(self.scores.values()))} if self.scores else {}


def has_references(dataset: Dataset, split: str) -> bool:
    return any(len(cluster) > 1 for cluster in dataset.split(split))


def score(models: Mapping[str, Paraphraser], protocol: str, dataset: Dataset, run: Run) -> Scored:
    """The first is the run's model, whose outputs are kept. Any others are its variants."""
    split, preset = run.settings.report_split, run.settings.report_preset
    if not has_references(dataset, split):
        sources = [cluster[0] for cluster in dataset.split(split)[: 4 * SHOWN]]
        answers = list(next(iter(models.values())).answers(sources, preset=preset))
        section = {"No scores": f"The {split} split of {dataset.label} has no references."}
        return Scored(answers, list(map(Record.of, answers)), {}, section)
    clusters = items(dataset, split, run.settings.report_items)
    with run.clock.timing("evaluation"):
        results = [evaluate(model, clusters, protocol, preset) for model in models.values()]
    leaks = len(clusters) - len(clear_of(dataset.train, clusters))  # in splits kept as given
    seen = {"seen_in_training": leaks} if leaks else {}
    scores = {name: own.scores | seen for name, own in zip(models, results, strict=True)}
    title = f"Scores on {len(clusters):,} {split} items of {dataset.label}"
    return Scored(results[0].answers, results[0].records, scores, {title: score_table(scores)})


def start(title: str, protocol: str, dataset: Dataset, run: Run) -> None:
    if has_references(dataset, run.settings.report_split):
        get_protocol(protocol).prepare()
    try_selector(run, scores=True)
    if is_main_process():
        record_training_hashes(run.path, dataset.train)
        log.info("Training %s on %s, in %s", title, dataset.label, run.path)
    torch.manual_seed(run.settings.seed)


def try_selector(run: Run, scores: bool) -> None:
    """A machine that is offline can still train. If the run `scores`, that is then under `fast`."""
    settings: Any = run.settings
    name = settings.decoding.selection.selector
    optional = name == SELECTOR and not settings.bundle
    if not name or (optional and not (scores and settings.report_preset == "best")):
        return
    try:
        load_selector(name)
    except ParalabError as error:
        if not optional:
            raise
        log.warning("%s\nThis run will be scored with the preset fast.", error)
        run.settings = changed(settings, {"report_preset": "fast"})
