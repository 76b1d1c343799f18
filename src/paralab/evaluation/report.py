"""Scores laid out for the terminal."""

from collections.abc import Mapping
from typing import Any

from paralab.errors import ParalabError

HEADINGS = {
    "ibleu": "iBLEU",
    "bleu": "BLEU",
    "self_bleu": "self-BLEU",
    "meteor": "METEOR",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "copies": "copies %",
    "length_ratio": "length ratio",
}


def score_table(rows: Mapping[str, Mapping[str, Any]]) -> str:
    """A row for each named result of `score`, Copy's row beneath, and then their signature."""
    if not rows:
        raise ParalabError("There are no scores to show. Score at least one system.")
    if len({result["signature"] for result in rows.values()}) > 1:
        listing = "".join(f"\n  {name}: {result['signature']}" for name, result in rows.items())
        raise ParalabError(
            "These scores do not compare, because their signatures differ. "
            f"Score every system on the same items under one protocol.{listing}"
        )
    first = next(iter(rows.values()))
    figures = [figure for figure in HEADINGS if figure in first]
    table = [["", *(HEADINGS[figure] for figure in figures)]]
    for name, result in [*rows.items(), ("Copy", first["copy"])]:
        table.append([name, *(f"{result[figure]:z.2f}" for figure in figures)])
    return "\n".join([*_aligned(table), "", first["signature"]])


def _aligned(table: list[list[str]]) -> list[str]:
    """Names to the left, figures to the right."""
    name_width, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        "  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)])
        for name, *cells in table
    ]
