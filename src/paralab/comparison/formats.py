"""Comparisons as text, Markdown, LaTeX, JSON or a page."""

import json
from collections.abc import Sequence
from typing import Any

from paralab.comparison.compare import Comparison
from paralab.evaluation.bootstrap import RESAMPLES, Difference
from paralab.evaluation.report import HEADINGS, remark, score_cells, table

# The figures whose differences the tables show. JSON has them all.
TESTED = ("ibleu", "bleu", "self_bleu", "good")


def render(comparisons: Sequence[Comparison], style: str) -> str:
    if style == "html":
        from paralab.comparison.page import page  # matplotlib is slow to load

        return page([(own, tables(own)) for own in comparisons])
    if style == "json":
        return json.dumps(list(map(_as_object, comparisons)))
    parts = []
    for comparison in comparisons:
        for caption, cells in tables(comparison).items():
            parts += [remark(caption, style), table(cells, style)]
        parts.append(remark(comparison.signature, style))
    return "\n\n".join(parts)


def tables(comparison: Comparison) -> dict[str, list[list[str]]]:
    """By caption."""
    differences = comparison.differences
    tested = [figure for figure in TESTED if any(figure in own for own in differences.values())]
    caption = (
        f"Differences from {comparison.runs[0].name}, with 95% intervals and p-values from a "
        f"paired bootstrap of {RESAMPLES:,} resamples"
    )
    return {
        f"{comparison.title}; ± is half the 95% interval": score_cells(comparison.scores),
        caption: [
            ["", *(HEADINGS[figure] for figure in tested)],
            *([name, *(_cell(own.get(f)) for f in tested)] for name, own in differences.items()),
        ],
    }


def _cell(found: Difference | None) -> str:
    if found is None:
        return "-"
    return f"{found.value:+z.2f} ({found.low:+z.2f} to {found.high:+z.2f}) p={found.p:.3f}"


def _as_object(comparison: Comparison) -> dict[str, Any]:
    return {
        "data": comparison.title,
        "signature": comparison.signature,
        "scores": comparison.scores,
        "baseline": comparison.runs[0].name,
        "differences": {
            name: {figure: found._asdict() for figure, found in own.items()}
            for name, own in comparison.differences.items()
        },
    }
