"""The page's plots, as SVG images. Runs are told apart by colour and number, so no plot holds
a user's text; the page has the legend."""

import base64
import io
from collections.abc import Mapping
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paralab.comparison.runs import Curve

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
COPY = "#777777"


def colour(number: int) -> str:
    return COLOURS[(number - 1) % len(COLOURS)]


def meaning_against_novelty(scores: Mapping[int, Mapping[str, Any]]) -> str:
    """By run number. Meaning is the judge's if every run has it, and else BLEU."""
    judged = all("kept" in own for own in scores.values())
    meaning = "kept" if judged else "bleu"
    axes = _axes(6, 3.8)
    points = [(str(number), colour(number), own) for number, own in scores.items()]
    if not judged:
        points.append(("Copy", COPY, points[0][2]["copy"]))
    for label, shade, own in points:
        x, y = 100 - own["self_bleu"], own[meaning]
        axes.hlines(y, *(100 - end for end in own["intervals"]["self_bleu"]), color=shade)
        axes.vlines(x, *own["intervals"][meaning], color=shade)
        axes.scatter(x, y, color=shade, zorder=3)
        axes.annotate(label, (x, y), (5, 5), textcoords="offset points", color=shade)
    axes.set_xlim(-4, 104)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.set_xlabel("novelty: 100 − self-BLEU")
    axes.set_ylabel("meaning: kept %" if judged else "meaning: BLEU to the references")
    return _image(axes)


def training_curves(curves: Mapping[int, Curve]) -> str:
    """One metric, by run number."""
    axes = _axes(3.6, 2.3)
    for number, curve in curves.items():
        steps, values = zip(*curve, strict=True)
        axes.plot(steps, values, ".-" if len(steps) < 30 else "-", color=colour(number))
    axes.set_xlabel("step")
    return _image(axes)


def _axes(width: float, height: float) -> Axes:
    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    return axes


def _image(axes: Axes) -> str:
    svg, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    with rc_context({"svg.hashsalt": "paralab"}):  # the same page from the same runs
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
