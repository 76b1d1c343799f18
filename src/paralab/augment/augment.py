"""A file, written again with paraphrases after each of its rows."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from paralab import methods
from paralab.augment.document import Document, Version
from paralab.augment.journal import Journal
from paralab.augment.rewording import BATCH, Found, Rewording, reword
from paralab.data.files.columns import NONE
from paralab.data.files.file import sha256
from paralab.errors import ParalabError
from paralab.io import is_partial, staged
from paralab.text.words import strict_key

if TYPE_CHECKING:
    from paralab.augment.classes import Classes

log = logging.getLogger(__name__)


@dataclass
class Summary:
    originals: int = 0
    added: int = 0
    left_alone: Counter[str] = field(default_factory=Counter)  # rows, by the reason

    def __str__(self) -> str:
        lines = [f"{self.added:,} paraphrases added to {self.originals:,} rows."]
        if self.left_alone:
            lines.append(f"{self.left_alone.total():,} rows got none, mostly because:")
            lines += [f"{n:8,}  {reason}" for reason, n in self.left_alone.most_common(3)]
        return "\n".join(lines)


def augment(document: Document, how: Rewording) -> Summary:
    """The outputs appear once they are whole. After a stop, the same call goes on."""
    _require_free(document)
    out, digests = document.outputs[0], digests_of(document.inputs)
    with Journal.open(out) as journal, ExitStack() as stack:
        place = {key: getattr(document.column, key) for key in ("sheet", "header")}
        place |= {"column": document.column.name, "label": document.label}
        journal.require({"input": digests, **how.request, **place}, out)
        summary = Summary(_survey(document, how, journal))
        model = methods.load(how.model, how.overrides)
        classes = _classes(document, how)
        staging = [stack.enter_context(staged(_tidied(path))) for path in document.outputs]
        find = partial(reword, model, how=how, classes=classes, known=journal)
        rows = _versions(document, find, how, journal, summary)
        # Rows come a batch at a time, so only their overall rate tells the time that is left.
        bar = tqdm(rows, "augmenting", summary.originals, unit=" rows", smoothing=0, miniters=BATCH)
        with without_warnings(), bar:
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
    for text, _ in document.examples():
        journal.is_new(strict_key(text))
        rows, first = rows + 1, first or text.strip()
    with without_warnings():
        document.check(rows * (how.originals + how.n))
    if not first:
        where = f" in the column {document.column.name!r}" if document.column.name else ""
        raise ParalabError(f"{document.inputs[0]} has no text{where}. Check that it is the one.")
    log.info("%s has %s rows. The first text is %r", document.inputs[0], f"{rows:,}", first[:100])
    return rows


def _classes(document: Document, how: Rewording) -> "Classes | None":
    """Labels need a second model, so the other presets use only a column that the user names."""
    if (document.label or "").lower() == NONE or not (document.label or how.preset == "best"):
        return None
    with without_warnings():
        if all(label is None for _, label in document.examples()):
            return None
        from paralab.augment.classes import Classes

        classes = Classes(document.examples())
    log.info(
        "Choosing paraphrases that fit their rows' labels, of %s classes", f"{classes.count:,}"
    )
    return classes


def _versions(
    document: Document,
    find: Callable[..., list[Found]],
    how: Rewording,
    journal: Journal,
    summary: Summary,
) -> Iterator[list[Version]]:
    examples, origins = document.examples(), count(1)
    for number, batch in enumerate(iter(lambda: list(islice(examples, BATCH)), [])):
        for found, reason in journal.batch(number, partial(find, batch, batch=number)):
            origin = next(origins)
            held = [(text, score) for text, score in found if document.can_hold(text)]
            new = [Version(origin, t, score) for t, score in held if journal.is_new(strict_key(t))]
            summary.added += len(new)
            if not new:
                why = "the file has" if held else "the file's encoding cannot spell"
                kind = f"{why} its paraphrases" if found else reason.partition(" (it refused")[0]
                summary.left_alone[kind] += 1
            yield [Version(origin)] * how.originals + new


def _require_free(document: Document) -> None:
    if len({path.resolve() for path in document.outputs}) < len(document.outputs):
        raise ParalabError("Two outputs have the same path. Give each its own.")
    for path in document.outputs:
        if any(path.resolve() == source.resolve() for source in document.inputs):
            raise ParalabError(f"{path} is an input, which is never overwritten. Name a new file.")
        if path.exists():
            raise ParalabError(f"{path} already exists. Remove it, or name a new file.")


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
