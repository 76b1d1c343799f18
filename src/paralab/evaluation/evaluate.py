"""A model's outputs on a split: how they are made, scored and saved, and checked for leakage."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self, Unpack

from tqdm import tqdm

from paralab.data.clusters import Cluster
from paralab.data.dataset import Dataset
from paralab.data.files.file import read_lines
from paralab.errors import ParalabError
from paralab.evaluation.bootstrap import Tally
from paralab.evaluation.metrics import Item, checked_items
from paralab.evaluation.protocols import figures, get_protocol, score
from paralab.inference.paraphraser import Answer, Options, Paraphraser
from paralab.inference.settings import Preset
from paralab.io import is_free, write_bytes, write_text
from paralab.text.words import alphanumeric_key
from paralab.version import __version__

log = logging.getLogger(__name__)

SHARES = ("kept", "reworded", "fluent", "good")

# In a run folder.
CONFIG, CHECKPOINTS, METRICS = "config.yaml", "checkpoints", "metrics.json"
TRAINING_HASHES = "training-hashes.bin"
HASH_BYTES = 8


class Record(NamedTuple):
    """An input with its paraphrases and references: a line of an outputs file."""

    source: str
    paraphrases: list[dict[str, Any]]  # best first, each with at least its "text"
    references: list[str]
    verdict: dict[str, bool] | None = None  # the judges', on each of the SHARES

    @classmethod
    def of(cls, answer: Answer, references: Sequence[str] = ()) -> Self:
        return cls(answer.source, list(map(asdict, answer.paraphrases)), list(references))

    @property
    def written(self) -> str:
        return self.paraphrases[0]["text"] if self.paraphrases else ""

    @property
    def output(self) -> str:
        """An input left without a paraphrase counts as a copy."""
        return self.written if self.written.strip() else self.source

    @property
    def rule(self) -> str | None:
        return self.paraphrases[0].get("rule") if self.paraphrases else None

    def to_json(self) -> str:
        return json.dumps({k: v for k, v in self._asdict().items() if v is not None})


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
    model: Paraphraser, clusters: Sequence[Sequence[str]], protocol: str, preset: Preset
) -> Evaluation:
    """Score the best paraphrase of each input."""
    get_protocol(protocol).prepare()
    answers, records = run_model(model, clusters, preset=preset)
    scores = score_records(records, protocol) | provenance(model, preset)
    return Evaluation(answers, records, scores)


def run_model(
    model: Paraphraser, clusters: Sequence[Sequence[str]], n: int = 1, **options: Unpack[Options]
) -> tuple[list[Answer], list[Record]]:
    sources = [cluster[0] for cluster in clusters]
    stream = model.answers(sources, n, **options)
    answers = list(tqdm(stream, "paraphrasing", len(sources), disable=None))
    return answers, [Record.of(a, c[1:]) for a, c in zip(answers, clusters, strict=True)]


def provenance(model: Paraphraser, preset: Preset, novelty: float | None = None) -> dict[str, Any]:
    """How the outputs were chosen, to go with their scores."""
    selection = model.under(preset, novelty).decoding.selection
    if not selection.enabled:
        return {"preset": preset}
    return {"preset": preset, "novelty": selection.novelty, "selector": selection.selector}


def score_records(records: Sequence[Record], protocol: str) -> dict[str, Any]:
    """As `score`, and with the judges' shares if every record has a verdict."""
    scores, judged = score(*_columns(records), protocol), figures(shares(records))
    return scores | judged | {"intervals": scores["intervals"] | judged["intervals"]}


def shares(records: Sequence[Record]) -> dict[str, Tally]:
    verdicts = [record.verdict for record in records if record.verdict]
    if len(verdicts) < len(records):
        return {}
    return {name: Tally.of_share([verdict[name] for verdict in verdicts]) for name in SHARES}


def as_items(records: Sequence[Record]) -> list[Item]:
    return checked_items(*_columns(records))


def _columns(records: Sequence[Record]) -> tuple[list[str], list[str], list[list[str]]]:
    outputs, sources = [r.written for r in records], [r.source for r in records]
    return outputs, sources, [r.references for r in records]


def require_free(run: Path) -> None:
    if not is_free(run):
        raise occupied(run)


def occupied(run: Path, how: str = "already exists") -> ParalabError:
    return ParalabError(
        f"{run} {how}, and a run is never overwritten. Remove it, or name another folder with "
        "--out (with make, RUN=folder)."
    )


def outputs_file(run: Path, split: str) -> Path:
    return run / f"{split}-outputs.jsonl"


def write_results(
    run: Path,
    method: str | None,
    dataset: str,
    split: str,
    records: Sequence[Record],
    figures: Mapping[str, Any],
) -> None:
    """The outputs, and then the metrics, which mark the run as finished."""
    if records:
        write_text(outputs_file(run, split), "".join(r.to_json() + "\n" for r in records))
    heading = {"paralab": __version__, "method": method, "dataset": dataset, "split": split}
    write_text(run / METRICS, json.dumps({**heading, **figures}, indent=1) + "\n")


def read_records(path: Path) -> list[Record]:
    records = []
    for number, line in enumerate(read_lines(path), start=1):
        try:
            record = Record(**json.loads(line))
            "".join([record.source, record.output, *record.references])  # all must be text
            if record.verdict is not None and set(record.verdict) != set(SHARES):
                raise ValueError("its verdict is incomplete")
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ParalabError(
                f"{path}, line {number} is damaged ({error}). Write the outputs again with "
                "`paralab evaluate --out`."
            ) from error
        records.append(record)
    return records


def record_training_hashes(run: Path, clusters: Sequence[Cluster]) -> None:
    hashes = {_hash(text) for cluster in clusters for text in cluster}
    write_bytes(run / TRAINING_HASHES, b"".join(sorted(hashes)))


def count_leakage(model: Path | str, clusters: Sequence[Cluster]) -> int:
    """How many items leak. A model folder that has left its run cannot be checked."""
    model = Path(model).expanduser()
    places = (folder / TRAINING_HASHES for folder in (model, model.parent))
    if (path := next(filter(Path.is_file, places), None)) is None:
        if model.is_dir():
            log.warning("Leaks are not checked: %s has no %s from its run.", model, TRAINING_HASHES)
        return 0
    content = path.read_bytes()
    trained_on = {content[at : at + HASH_BYTES] for at in range(0, len(content), HASH_BYTES)}
    if leaks := sum(not trained_on.isdisjoint(map(_hash, cluster)) for cluster in clusters):
        log.warning(
            "Leak: %d of these %d items share a sentence with the training split of %s. "
            "Its scores on them reward memory.",
            leaks,
            len(clusters),
            model,
        )
    return leaks


def _hash(text: str) -> bytes:
    return hashlib.blake2b(alphanumeric_key(text).encode(), digest_size=HASH_BYTES).digest()
