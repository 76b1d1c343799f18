"""Line-aligned text in two languages."""

import codecs
from pathlib import Path
from typing import NamedTuple

from paralab.data.files.texts import Column, read_aligned
from paralab.data.sample import build_sample
from paralab.errors import ParalabError


class Bitext(NamedTuple):
    name: str
    label: str
    lines: list[tuple[str, str]]  # a sentence and its translation


def read_bitext(prefix: Path, language: str, pivot: str) -> Bitext:
    """From PREFIX.LANGUAGE and PREFIX.PIVOT. Lines that are blank on either side are left out."""
    rows = read_aligned([Column(_find(f"{prefix}.{ending}")) for ending in (language, pivot)])
    name = f"{prefix.name}-{language}-{pivot}"
    return Bitext(name, name, [(a[0], b[0]) for a, b in rows if a[0] and b[0]])


def sample_bitext() -> Bitext:
    """The sample beside a made-up language: its sentences in ROT13."""
    sentences = [sentence for cluster in build_sample().train for sentence in cluster]
    return Bitext(
        "sample", "sample (synthetic)", [(s, codecs.encode(s, "rot13")) for s in sentences]
    )


def _find(name: str) -> Path:
    for path in (Path(name), Path(f"{name}.gz")):
        if path.is_file():
            return path
    raise ParalabError(
        f"There is no {name} or {name}.gz. Give --data the files' path without its ending, and "
        "the two endings as --language and --pivot."
    )
