"""Scores laid out as a table, for the terminal, Markdown or LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from paralab.errors import ParalabError

HEADINGS = {
    "seeds": "seeds",
    "preset": "preset",
    "ibleu": "iBLEU",
    "kept": "kept %",
    "good": "good %",
    "bleu": "BLEU",
    "self_bleu": "self-BLEU",
    "meteor": "METEOR",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "copies": "copies %",
    "missing": "no output",
    "seen_in_training": "seen in training",
    "length_ratio": "length ratio",
    "reworded": "reworded %",
    "fluent": "fluent %",
    "bertscore": "BERTScore",
    "self_bertscore": "self-BERTScore",
    "bert_ibleu": "BERT-iBLEU",
    "parascore": "ParaScore",
    "parascore_free": "ParaScore.Free",
}
_STYLES = {"text": "plain", "markdown": "pipe", "latex": "latex_booktabs"}

Scores = Mapping[str, Any]


def score_table(rows: Mapping[str, Scores]) -> str:
    """A row for each named result of `score`, Copy's row beneath, and then their signature."""
    return f"{table(score_cells(rows))}\n\n{next(iter(rows.values()))['signature']}"


def score_cells(rows: Mapping[str, Scores]) -> list[list[str]]:
    """The headings first. ± is half the 95% interval, or in a table with seeds their deviation."""
    if not rows:
        raise ParalabError("There are no scores to show. Score at least one system.")
    if len({result["signature"] for result in rows.values()}) > 1:
        listing = "".join(f"\n  {name}: {result['signature']}" for name, result in rows.items())
        raise ParalabError(
            "These scores do not compare, because their signatures differ. "
            f"Score every system on the same items under one protocol.{listing}"
        )
    if over_seeds := any("sd" in row for row in rows.values()):
        rows = {name: {"seeds": 1, **row} for name, row in rows.items()}
    figures = [figure for figure in HEADINGS if any(figure in row for row in rows.values())]
    others = (name for row in rows.values() for name in (*row["intervals"], *row.get("added", ())))
    figures = list(dict.fromkeys([*figures, *others]))
    named = [*rows.items(), ("Copy", next(iter(rows.values()))["copy"])]
    return [
        ["", *(HEADINGS.get(figure, figure) for figure in figures)],
        *([name, *(cell(result, f, over_seeds) for f in figures)] for name, result in named),
    ]


def table(cells: Sequence[Sequence[str]], style: str = "text") -> str:
    """Names to the left, figures to the right. A name stays text in any style."""
    headings, *rows = ([_as_text(text, style) for text in row] for row in cells)
    alignment = ["left", *["right"] * (len(headings) - 1)]
    text = tabulate(rows, headings, _STYLES[style], disable_numparse=True, colalign=alignment)
    if style == "latex":  # a row's opening [ or * would be read as part of the \\ before it
        text = re.sub(r"(?m)^ (?=[\[*])", " {}", text).replace("|", r"\textbar{}")
        return re.sub(r"(?<=[ (])-(?=\d)", "$-$", text).replace("±", r"$\pm$")
    return text


def remark(text: str, style: str) -> str:
    """A line to stand beside a table."""
    return ("% " if style == "latex" else "") + _as_text(text, style)


def _as_text(text: str, style: str) -> str:
    """tabulate escapes LaTeX, and nothing else."""
    text = re.sub(r"[\x00-\x1f\x7f]", " ", text)
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", text) if style == "markdown" else text


def cell(result: Scores, figure: str, over_seeds: bool = False) -> str:
    deviation = result.get("sd", {}).get(figure)
    if figure in result.get("added", ()):
        value = f"{result['added'][figure]:.4g}"
        return value if deviation is None else f"{value} ±{deviation:.2g}"
    if figure not in result:
        return "-"
    if figure not in result["intervals"]:
        return str(result[figure])
    low, high = result["intervals"][figure]
    spread = deviation if over_seeds else (high - low) / 2
    return f"{result[figure]:z.2f}" + ("" if spread is None else f" ±{spread:.2f}")
