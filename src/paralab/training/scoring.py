"""A finished model's scores on the split that its run reports."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from paralab.data.dataset import Dataset
from paralab.data.splits import clear_of
from paralab.decoding.answer import Answer
from paralab.decoding.paraphraser import Paraphraser
from paralab.evaluation.evaluate import evaluate, items
from paralab.evaluation.records import Record
from paralab.evaluation.report import score_table
from paralab.training.report import SHOWN
from paralab.training.run import Run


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
