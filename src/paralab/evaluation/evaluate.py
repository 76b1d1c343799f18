"""A model's outputs on a dataset's split, and their scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

from tqdm import tqdm

from paralab.data.dataset import Dataset
from paralab.errors import ParalabError
from paralab.evaluation.added_metrics import Wanted
from paralab.evaluation.bootstrap import Tally
from paralab.evaluation.judges import JUDGES, judged
from paralab.evaluation.metrics import Item, checked_items
from paralab.evaluation.protocols import figures, get_protocol, score
from paralab.evaluation.provenance import how_chosen
from paralab.evaluation.results import SHARES, Record
from paralab.inference.paraphraser import Answer, Options, Paraphraser
from paralab.inference.settings import Preset


class Evaluation(NamedTuple):
    answers: list[Answer]
    records: list[Record]
    scores: dict[str, Any]


def items(dataset: Dataset, split: str, limit: int | None = None) -> list[list[str]]:
    """The first clusters that have a reference, each with its input first."""
    paired = [cluster for cluster in dataset.split(split) if len(cluster) > 1]
    if not paired:
        raise ParalabError(f"The {split} split of {dataset.label} has no paraphrases to score.")
    return first(paired, limit)


def first(things: list[Any], limit: int | None) -> list[Any]:
    if limit is not None and limit < 1:
        raise ParalabError(f"The limit must be at least 1, not {limit}.")
    return things[:limit]


def evaluate(
    model: Paraphraser,
    clusters: Sequence[Sequence[str]],
    protocol: str,
    preset: Preset,
    judge: bool = True,
) -> Evaluation:
    """Score the best paraphrase of each input."""
    get_protocol(protocol).prepare()
    answers, records = run_model(model, clusters, preset=preset)
    records = judged(records, required=False) if judge else records
    scores = score_records(records, protocol) | how_chosen(model, preset)
    return Evaluation(answers, records, scores)


def run_model(
    model: Paraphraser, clusters: Sequence[Sequence[str]], n: int = 1, **options: Unpack[Options]
) -> tuple[list[Answer], list[Record]]:
    sources = [cluster[0] for cluster in clusters]
    stream = model.answers(sources, n, **options)
    answers = list(tqdm(stream, "paraphrasing", len(sources), disable=None))
    return answers, [Record.of(a, c[1:]) for a, c in zip(answers, clusters, strict=True)]


def score_records(records: Sequence[Record], protocol: str, metrics: Wanted = ()) -> dict[str, Any]:
    """As `score`, and with the judges' shares if every record has a verdict."""
    scores, found = score(*_columns(records), protocol, metrics), figures(shares(records))
    scores["signature"] += JUDGES if found["intervals"] else ""
    return scores | found | {"intervals": scores["intervals"] | found["intervals"]}


def shares(records: Sequence[Record]) -> dict[str, Tally]:
    verdicts = [record.verdict for record in records if record.verdict]
    if len(verdicts) < len(records):
        return {}
    return {name: Tally.of_share([verdict[name] for verdict in verdicts]) for name in SHARES}


def as_items(records: Sequence[Record]) -> list[Item]:
    return checked_items(*_columns(records))


def _columns(records: Sequence[Record]) -> tuple[list[str], list[str], list[list[str]] | None]:
    outputs, sources = [r.written for r in records], [r.source for r in records]
    references = [r.references for r in records]
    return outputs, sources, references if any(references) else None
