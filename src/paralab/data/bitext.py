"""Line-aligned text in two languages."""

import codecs
from pathlib import Path
from typing import NamedTuple

from paralab.data.sample import build_sample
from paralab.data.textfile import read_lines
from paralab.errors import ParalabError


class Bitext(NamedTuple):
    name: str
    label: str
    lines: list[tuple[str, str]]  # a sentence and its translation


def read_bitext(prefix: Path, language: str, pivot: str) -> Bitext:
    """From PREFIX.LANGUAGE and PREFIX.PIVOT. Lines that are blank on either side are left out."""
    paths = [_find(f"{prefix}.{ending}") for ending in (language, pivot)]
    texts, translations = ([line.strip() for line in read_lines(path)] for path in paths)
    for lines in (texts, translations):
        while lines and not lines[-1]:
            lines.pop()
    if len(texts) != len(translations):
        raise ParalabError(
            f"{paths[0]} has {len(texts):,} lines and {paths[1]} has {len(translations):,}. "
            "Each line of one must translate the same line of the other."
        )
    name = f"{prefix.name}-{language}-{pivot}"
    return Bitext(name, name, [pair for pair in zip(texts, translations, strict=True) if all(pair)])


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
