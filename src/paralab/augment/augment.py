"""A file, written again with paraphrases after each of its rows."""

import logging
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from paralab import methods
from paralab.augment.formats import Document, Version
from paralab.augment.journal import Journal
from paralab.config import require
from paralab.data.files.file import sha256
from paralab.errors import ParalabError
from paralab.inference.paraphraser import MAX_PARAPHRASES, Options, Paraphraser
from paralab.inference.settings import Preset
from paralab.io import is_partial, staged, user_path
from paralab.model_folder import fingerprint
from paralab.text.words import strict_key

log = logging.getLogger(__name__)

ROWS_SAVED_TOGETHER = 64
_PATIENCE = ("requests=", "retries=", "timeout=")  # with a server

# A text's paraphrases with their scores, and why it has none.
Found = tuple[list[tuple[str, float]], str]


@dataclass
class Rewording:
    """The paraphrases to add.

    Args:
        model: A run folder, or any other name that `paralab.load` takes.
        n: The most paraphrases of each text.
        seed: Repeats any sampling.
        sample: Draw each paraphrase apart, by sampling, from a word set of its own.
        balance: Write each original n times.
        preset: How candidates are chosen.
        novelty: From 0, which stays close to the input, to 1. With null, the model's own.
        keep: Phrases that must stay as they are.
        decoding: The model's settings to override, each as NAME=VALUE.
    """

    model: str = "runs/set2seq-common"
    n: int = 10
    seed: int = 0
    sample: bool = True
    balance: bool = True
    preset: Preset = "paper"
    novelty: float | None = None
    keep: list[str] = field(default_factory=list)
    decoding: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(1 <= self.n <= MAX_PARAPHRASES, f"n must be from 1 to {MAX_PARAPHRASES}")
        require(all("=" in setting for setting in self.decoding), "decoding must list NAME=VALUE")

    @property
    def originals(self) -> int:
        return self.n if self.balance else 1

    @property
    def options(self) -> Options:
        return {"preset": self.preset, "novelty": self.novelty, "keep": self.keep}

    @property
    def request(self) -> dict[str, Any]:
        """All that bears on the result, and so may not change after a stop."""
        decoding = [setting for setting in self.decoding if not setting.startswith(_PATIENCE)]
        return asdict(self) | {"model": _identity(self.model), "decoding": decoding}

    @property
    def overrides(self) -> dict[str, str]:
        sampling = {"search.strategy": "sample"}
        if self.preset == "paper":  # which would give the likeliest of several samples
            sampling["search.width"] = "1"
        return (sampling if self.sample else {}) | dict(
            setting.split("=", 1) for setting in self.decoding
        )


@dataclass
class Summary:
    originals: int = 0
    added: int = 0
    left_alone: Counter[str] = field(default_factory=Counter)  # rows, by the reason

    def __str__(self) -> str:
        lines = [f"{self.added:,} paraphrases added to {self.originals:,} rows."]
        if self.left_alone:
            lines.append(f"{self.left_alone.total():,} of those got none, mostly because:")
            lines += [f"{n:8,}  {reason}" for reason, n in self.left_alone.most_common(3)]
        return "\n".join(lines)


def augment(document: Document, how: Rewording) -> Summary:
    """The outputs appear once they are whole. After a stop, the same call goes on."""
    _require_free(document)
    out, digests = document.outputs[0], digests_of(document.inputs)
    with Journal.open(out) as journal, ExitStack() as stack:
        place = {key: getattr(document.column, key) for key in ("sheet", "header")}
        place |= {"column": document.column.name}
        journal.require({"input": digests, **how.request, **place}, out)
        summary = Summary(_survey(document, how, journal))
        model = methods.load(how.model, how.overrides)
        staging = [stack.enter_context(staged(_tidied(path))) for path in document.outputs]
        rows = _versions(document, model, how, journal, summary)
        with without_warnings(), tqdm(rows, "augmenting", summary.originals, unit=" rows") as bar:
            try:
                document.write(iter(bar), staging)
            except OSError as error:
                raise ParalabError(f"Cannot write {out}: {error.strerror or error}.") from error
        if digests_of(document.inputs) != digests:
            raise ParalabError(
                f"{document.inputs[0]} was changed meanwhile, so nothing is written."
            )
        _require_free(document)
    return summary


def _survey(document: Document, how: Rewording, journal: Journal) -> int:
    """Check all of the input before the slow part, note its texts, and count its rows."""
    rows, first = 0, ""
    for text in document.texts():
        journal.is_new(strict_key(text))
        rows, first = rows + 1, first or text.strip()
    with without_warnings():
        document.check(rows * (how.originals + how.n))
    if not first:
        where = f" in the column {document.column.name!r}" if document.column.name else ""
        raise ParalabError(f"{document.inputs[0]} has no text{where}. Check that it is the one.")
    log.info("%s has %s rows. The first text is %r", document.inputs[0], f"{rows:,}", first[:100])
    return rows


def _versions(
    document: Document, model: Paraphraser, how: Rewording, journal: Journal, summary: Summary
) -> Iterator[list[Version]]:
    texts, origins = document.texts(), count(1)
    for number, batch in enumerate(iter(lambda: list(islice(texts, ROWS_SAVED_TOGETHER)), [])):
        for found, reason in journal.batch(number, partial(_reword, model, batch, how, number)):
            origin = next(origins)
            held = [(text, score) for text, score in found if document.can_hold(text)]
            new = [Version(origin, t, score) for t, score in held if journal.is_new(strict_key(t))]
            summary.added += len(new)
            if not new:
                why = "the file has" if held else "the file's encoding cannot spell"
                summary.left_alone[f"{why} its paraphrases" if found else reason] += 1
            yield [Version(origin)] * how.originals + new


def _reword(model: Paraphraser, texts: Sequence[str], how: Rewording, number: int) -> list[Found]:
    # A seed for each batch, so that a stop changes no result; and for each copy, its word set.
    rng, options = random.Random(f"{how.seed} {number}"), how.options
    # JSON can spell half a character, which no tokenizer takes.
    texts = [text.encode("utf-8", "replace").decode() for text in texts]
    copies, n = (how.n, 1) if how.sample and not model.retrieves else (1, how.n)
    draws = [list(model.answers(texts, n, rng.getrandbits(32), **options)) for _ in range(copies)]
    return [
        (
            [(p.text, p.score) for answer in answers for p in answer.paraphrases],
            answers[0].shortfall or "",
        )
        for answers in zip(*draws, strict=True)
    ]


def _require_free(document: Document) -> None:
    if len({path.resolve() for path in document.outputs}) < len(document.outputs):
        raise ParalabError("Two outputs have the same path. Give each its own.")
    for path in document.outputs:
        if any(path.resolve() == source.resolve() for source in document.inputs):
            raise ParalabError(f"{path} is an input, which is never overwritten. Name a new file.")
        if path.exists():
            raise ParalabError(f"{path} already exists. Remove it, or name a new file.")


def _identity(model: str) -> str:
    """A folder's content, wherever it lies, or else the name."""
    folder = user_path(model.removeprefix("hf:"))
    return fingerprint(folder) if folder.is_dir() else model


def digests_of(paths: Sequence[Path]) -> list[str]:
    for path in paths:
        if not path.is_file():  # a pipe could be read only once
            raise ParalabError(f"{path} is not a file. Check the path.")
    return list(map(sha256, paths))


def _tidied(path: Path) -> Path:
    """Without the partial files of a process that was killed."""
    for other in path.parent.glob(".*.partial"):
        if is_partial(other) and other.name.rsplit(".", 2)[0] == f".{path.name}":
            other.unlink()
    return path


@contextmanager
def without_warnings() -> Iterator[None]:
    """For each reading of the input after the first."""
    logger = logging.getLogger("paralab.data.files")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
