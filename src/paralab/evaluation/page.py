"""A comparison as text, Markdown, LaTeX, JSON, or a page with plots."""

import base64
import io
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from paralab.evaluation.bootstrap import RESAMPLES, Difference
from paralab.evaluation.compare import Comparison, Curve, SavedOutputs
from paralab.evaluation.report import HEADINGS, remark, score_cells, table

if TYPE_CHECKING:  # matplotlib is slow to load, and only the plots need it
    from matplotlib.axes import Axes

# The figures whose differences the tables show. JSON has them all.
TESTED = ("ibleu", "bleu", "self_bleu", "good")
EXAMPLES, RULES = 25, 15  # that the page shows

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
COPY = "#777777"

# The score of each rule of the run in a folder; empty if its model has no rules.
RuleScores = Callable[[Path], Mapping[str, float]]


def render(comparisons: Sequence[Comparison], style: str, rule_scores: RuleScores) -> str:
    """`style` is text, markdown, latex, json or html. Only the last asks for `rule_scores`."""
    if style == "html":
        return page(comparisons, rule_scores)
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
    tested = [figure for figure in TESTED if any(figure in row for row in differences.values())]
    caption = (
        f"Differences from {comparison.runs[0].name}, with 95% intervals and p-values from a "
        f"paired bootstrap of {RESAMPLES:,} resamples"
    )
    return {
        f"{comparison.title}; ± is half the 95% interval": score_cells(comparison.scores),
        caption: [
            ["", *(HEADINGS[figure] for figure in tested)],
            *([name, *(_cell(row.get(f)) for f in tested)] for name, row in differences.items()),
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
            name: {figure: found._asdict() for figure, found in row.items()}
            for name, row in comparison.differences.items()
        },
    }


def page(comparisons: Sequence[Comparison], rule_scores: RuleScores) -> str:
    """One HTML file that needs no other: the tables, plots, rules and examples."""
    runs = {run.name: run for comparison in reversed(comparisons) for run in comparison.runs}
    names = dict.fromkeys(run.name for comparison in comparisons for run in comparison.runs)
    numbers = {name: number for number, name in enumerate(names, start=1)}
    curves: defaultdict[str, dict[int, Curve]] = defaultdict(dict)
    for name, number in numbers.items():
        for metric, curve in runs[name].curves().items():
            curves[metric][number] = curve
    environment = Environment(
        loader=PackageLoader("paralab.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        numbers=numbers,
        colour=colour,
        sections=[_section(comparison, numbers, rule_scores) for comparison in comparisons],
        curves={metric: training_curves(by_run) for metric, by_run in curves.items()},
    )


def _section(
    comparison: Comparison, numbers: dict[str, int], rule_scores: RuleScores
) -> dict[str, Any]:
    runs = comparison.runs
    scores = {numbers[name]: row for name, row in comparison.scores.items()}
    return {
        "comparison": comparison,
        "tables": tables(comparison),
        "plot": meaning_against_novelty(scores),
        "rules": {run.name: rules for run in runs if (rules := _rules(run, rule_scores(run.path)))},
        "examples": [
            {run.name: run.records[item] for run in runs}
            for item in range(min(EXAMPLES, len(runs[0].records)))
        ],
    }


def _rules(run: SavedOutputs, scores: Mapping[str, float]) -> list[tuple[str, int, float | None]]:
    """The most followed, with how often and their score in the rulebook."""
    followed = run.rules_followed()
    ranked = sorted(dict.fromkeys([*scores, *followed]), key=lambda rule: -followed[rule])
    return [(rule, followed[rule], scores.get(rule)) for rule in ranked[:RULES]]


def colour(number: int) -> str:
    return COLOURS[(number - 1) % len(COLOURS)]


def meaning_against_novelty(scores: Mapping[int, Mapping[str, Any]]) -> str:
    """By run number. Meaning is the judge's if every run has it, and else BLEU."""
    judged = all("kept" in row for row in scores.values())
    meaning = "kept" if judged else "bleu"
    axes = _axes(6, 3.8)
    points = [(str(number), colour(number), row) for number, row in scores.items()]
    if not judged:
        points.append(("Copy", COPY, points[0][2]["copy"]))
    for label, shade, row in points:
        x, y = 100 - row["self_bleu"], row[meaning]
        axes.hlines(y, *(100 - end for end in row["intervals"]["self_bleu"]), color=shade)
        axes.vlines(x, *row["intervals"][meaning], color=shade)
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


def _axes(width: float, height: float) -> "Axes":
    from matplotlib.figure import Figure

    axes = Figure((width, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    return axes


def _image(axes: "Axes") -> str:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    svg, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    with rc_context({"svg.hashsalt": "paralab"}):  # the same page from the same runs
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
