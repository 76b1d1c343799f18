"""Line-aligned text in two languages."""

import codecs
import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from paralab.data.dataset import Dataset
from paralab.data.files.columns import Column, read_aligned
from paralab.data.sample import build_sample
from paralab.errors import ParalabError
from paralab.io import user_path

FEWEST_LINES = 20
HELD_OUT_SHARE, VALID_LINES = 0.05, 1000

Lines = Sequence[tuple[str, str]]


class Bitext(NamedTuple):
    name: str
    label: str
    lines: list[tuple[str, str]]  # a sentence and its translation

    def as_dataset(self) -> Dataset:
        """Each line is a cluster of two. It has no test."""
        train, valid, _ = hold_out(self, VALID_LINES, 0)
        return Dataset(self.name, False, list(map(list, train)), list(map(list, valid)), [])


def read_bitext(
    prefix: Path | str,
    language: str,
    pivot: str,
    flags: str = "--language and --pivot",
    path_flag: str = "--data",
) -> Bitext:
    """From PREFIX.LANGUAGE and PREFIX.PIVOT. Lines that are blank on either side are left out."""
    advice = f"Give {path_flag} the files' path without its ending, and the two endings as {flags}."
    prefix = user_path(prefix)
    rows = read_aligned([Column(_find(f"{prefix}.{end}", advice)) for end in (language, pivot)])
    name = f"{prefix.name}-{language}-{pivot}"
    return Bitext(name, name, [(a[0], b[0]) for a, b in rows if a[0] and b[0]])


def sample_bitext() -> Bitext:
    """The sample beside a made-up language: its sentences in ROT13."""
    sentences = [sentence for cluster in build_sample().train for sentence in cluster]
    return Bitext(
        "sample", "sample (synthetic)", [(s, codecs.encode(s, "rot13")) for s in sentences]
    )


def hold_out(bitext: Bitext, valid: int, test: int) -> tuple[Lines, Lines, Lines]:
    """Train, and at most this many valid and test pairs. Training has no held-out sentence."""
    pairs = sorted(set(bitext.lines))
    texts = sorted({text for text, _ in pairs})
    if len(texts) < FEWEST_LINES:
        raise ParalabError(
            f"{bitext.label} has {len(texts)} distinct lines. Give at least {FEWEST_LINES}."
        )
    share = round(HELD_OUT_SHARE * len(texts))
    sizes = min(share, valid), min(share, test)
    held_out, translation = random.Random(0).sample(texts, sum(sizes)), dict(pairs)
    lines = [(text, translation[text]) for text in held_out]
    return without(pairs, lines), lines[: sizes[0]], lines[sizes[0] :]


def without(pairs: Lines, others: Lines) -> list[tuple[str, str]]:
    """Those that share no sentence with the others, on either side."""
    return list(filter({text for pair in others for text in pair}.isdisjoint, pairs))


def _find(name: str, advice: str) -> Path:
    for path in (Path(name), Path(f"{name}.gz")):
        if path.is_file():
            return path
    raise ParalabError(f"There is no {name} or {name}.gz. {advice}")
