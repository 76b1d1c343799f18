"""The experiment's pairs: read, cut down, held out and paraphrased."""

import logging
import random
from pathlib import Path
from typing import NamedTuple

from paralab.atomic import write_text
from paralab.augmentation.augment import augment
from paralab.augmentation.formats import open_document
from paralab.augmentation.settings import NmtSettings, Rewording
from paralab.data.bitext import Bitext, Lines, hold_out, read_bitext, sample_bitext, without
from paralab.data.files.columns import Column
from paralab.data.files.file import read_lines
from paralab.errors import ParalabError

log = logging.getLogger(__name__)


class Splits(NamedTuple):
    train: Lines
    valid: Lines
    test: Lines


def read(prefix: Path | None, settings: NmtSettings) -> Bitext:
    """Each pair has its source first."""
    if prefix is None:
        sample = sample_bitext()
        return sample._replace(lines=[(b, a) for a, b in sample.lines])
    return read_bitext(prefix, settings.source, settings.target, flags="--source and --target")


def split(bitext: Bitext, folder: Path, settings: NmtSettings) -> Splits:
    """No training pair has a held-out sentence, on either side."""

    def named(name: str | None, most: int) -> Lines:
        if name is None:
            return []
        if not (lines := read(folder / name, settings).lines[:most]):
            raise ParalabError(f"The files named {folder / name} have no pairs.")
        return lines

    valid = named(settings.valid, settings.valid_items)
    test = named(settings.test, settings.report_items)
    train, drawn_valid, drawn_test = hold_out(
        bitext._replace(lines=without(bitext.lines, [*valid, *test])),
        0 if valid else settings.valid_items,
        0 if test else settings.report_items,
    )
    if (settings.pairs or 0) > len(train):
        raise ParalabError(
            f"{bitext.label} has {len(train):,} pairs to train on, not {settings.pairs:,}. "
            "Lower --pairs."
        )
    # Not the run's seed: every seed meets the same pairs, and a smaller cut lies within a larger.
    train = random.Random(0).sample(train, len(train))[: settings.pairs]
    return Splits(train, valid or drawn_valid, test or drawn_test)


def augmented(lines: Lines, how: Rewording, folder: Path) -> list[tuple[str, str]]:
    """By way of files in `folder`, which are the run's own."""
    sources, targets = folder / "original.source", folder / "original.target"
    more_sources, more_targets = folder / "augmented.source", folder / "augmented.target"
    document = open_document(Column(targets), more_targets, [(sources, more_sources)])
    if not all(path.exists() for path in document.outputs):
        for path in document.outputs:
            path.unlink(missing_ok=True)
        for side, path in enumerate([sources, targets]):
            write_text(path, "".join(f"{pair[side]}\n" for pair in lines))
        log.info("%s", augment(document, how))
    return list(zip(read_lines(more_sources), read_lines(more_targets), strict=True))


def tagged(lines: Lines, originals: Lines, tag: str) -> list[tuple[str, str]]:
    """With the tag before the source of each pair that is not an original."""
    known = set(originals)
    return [(a if (a, b) in known else f"{tag} {a}", b) for a, b in lines]
