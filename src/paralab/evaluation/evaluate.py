"""A model's outputs on a dataset's split, and their scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from paralab.data.dataset import Dataset
from paralab.decoding.paraphraser import Answer, Paraphraser
from paralab.errors import ParalabError
from paralab.evaluation.protocols import get_protocol, score


class Evaluation(NamedTuple):
    answers: list[Answer]
    scores: dict[str, Any]


def items(dataset: Dataset, split: str, limit: int | None = None) -> list[list[str]]:
    """The first clusters that have a reference, each with its input first."""
    if limit is not None and limit < 1:
        raise ParalabError(f"The limit must be at least 1, not {limit}.")
    paired = [cluster for cluster in dataset.split(split) if len(cluster) > 1]
    if not paired:
        raise ParalabError(f"The {split} split of {dataset.label} has no paraphrases to score.")
    return paired[:limit]


def evaluate(
    model: Paraphraser, clusters: Sequence[Sequence[str]], protocol: str = "ruler"
) -> Evaluation:
    """Score the best paraphrase of each input. An input left without one counts as a copy."""
    get_protocol(protocol).prepare()
    sources = [cluster[0] for cluster in clusters]
    answers = list(tqdm(model.answers(sources), "paraphrasing", len(sources), disable=None))
    outputs = [a.paraphrases[0].text if a.paraphrases else a.source for a in answers]
    references = [list(cluster[1:]) for cluster in clusters]
    return Evaluation(answers, score(outputs, sources, references, protocol))
