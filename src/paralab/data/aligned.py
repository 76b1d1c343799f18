"""Items from line-aligned files: a source and its references on the same line of each."""

from collections.abc import Sequence
from pathlib import Path

from paralab.data.textfile import read_lines
from paralab.errors import ParalabError


def read_aligned(paths: Sequence[Path]) -> list[list[str]]:
    """The lines of each file. Blank lines after the last text of all the files do not count."""
    columns = [[line.strip() for line in read_lines(path)] for path in paths]
    rows = max((i + 1 for lines in columns for i, line in enumerate(lines) if line), default=0)
    if any(len(lines) < rows for lines in columns):
        counts = ", ".join(f"{p} has {len(c):,}" for p, c in zip(paths, columns, strict=True))
        raise ParalabError(f"The files must have a line for each item, but {counts} lines.")
    return [lines[:rows] for lines in columns]
