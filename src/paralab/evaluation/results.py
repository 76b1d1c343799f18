"""What a finished run or evaluation leaves: outputs, metrics, and hashes that show leakage."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

from paralab.data.clusters import Cluster
from paralab.data.files.file import File, read_lines, sha256
from paralab.data.files.formats import json_document
from paralab.errors import ParalabError
from paralab.evaluation.provenance import FIELDS, digest
from paralab.inference.paraphraser import Answer
from paralab.io import is_free, user_path, write_bytes, write_text
from paralab.model_folder import CARD
from paralab.text.words import alphanumeric_key

log = logging.getLogger(__name__)

SHARES = ("kept", "reworded", "fluent", "good")

# In a run folder.
CONFIG, CHECKPOINTS, METRICS, MODEL = "config.yaml", "checkpoints", "metrics.json", "model"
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
    provenance: Mapping[str, Any],
) -> None:
    """The outputs, and then the metrics, which mark the run as finished."""
    if records:
        write_text(outputs_file(run, split), "".join(r.to_json() + "\n" for r in records))
    heading = {"method": method, "dataset": dataset, "split": split, **provenance}
    write_text(run / METRICS, json.dumps({**heading, **figures}, indent=1) + "\n")


def training_of(model: Path | str) -> dict[str, Any] | None:
    """The provenance of the run that trained it, while it lies in that run's folder."""
    model = user_path(model)
    run = model if (model / MODEL).is_dir() else model.parent if model.name == MODEL else None
    if run and (run / TRAINING_HASHES).exists():  # else a metrics.json there is not ours
        with suppress(ParalabError, LookupError, TypeError):
            metrics = json_document(File(run / METRICS))
            made = {name: metrics[name] for name in ("method", "dataset", "seed", *FIELDS)}
            now = editable_hash(run / MODEL)
            return made | ({} if now == metrics["editable_hash"] else {"edited_since": now})
    return None


def editable_hash(model: Path) -> str:
    """Of the files that a user may change, such as the rules."""
    return digest([sha256(path) for path in sorted([*model.glob("*.txt"), *model.glob(CARD)])])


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
    model = user_path(model)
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
