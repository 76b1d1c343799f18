"""A comparison as text, Markdown, LaTeX, JSON, or a page with plots."""

import base64
import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from paralab.evaluation.bootstrap import RESAMPLES, Difference
from paralab.evaluation.compare import Comparison, Curve, SavedOutputs
from paralab.evaluation.report import HEADINGS, remark, score_cells, table
from paralab.evaluation.results import Record
from paralab.evaluation.seeds import unlike
from paralab.text.words import WORD, fold

if TYPE_CHECKING:  # matplotlib is slow to load, and only the plots need it
    from matplotlib.axes import Axes

# The figures whose differences the tables show. JSON has them all.
TESTED = ("ibleu", "bleu", "self_bleu", "good")
EXAMPLES, RULES = 100, 15  # that the page shows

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
        parts += [remark(line, style) for line in [*_members(comparison), comparison.signature]]
    return "\n\n".join(parts)


def tables(comparison: Comparison) -> dict[str, list[list[str]]]:
    """By caption."""
    baseline, *others = comparison.rows
    differences = {name: comparison.rows[name].differences for name in others}
    tested = [figure for figure in TESTED if any(figure in row for row in differences.values())]
    spread, drawn = "half the 95% interval", ""
    if _members(comparison):
        spread = "the standard deviation over seeds"
        drawn = " of the items, with the luck of the seeds in rows that have several"
    caption = (
        f"Differences from {baseline}, with 95% intervals and p-values from a paired bootstrap of "
        f"{RESAMPLES:,} resamples{drawn}"
    )
    return {
        f"{comparison.title}; ± is {spread}": score_cells(_scores(comparison)),
        caption: [
            ["", *(HEADINGS[figure] for figure in tested)],
            *([name, *(_cell(row.get(f)) for f in tested)] for name, row in differences.items()),
        ],
    }


def _scores(comparison: Comparison) -> dict[str, dict[str, Any]]:
    return {name: row.scores for name, row in comparison.rows.items() if name != "Copy"}


def _members(comparison: Comparison) -> list[str]:
    origins = {run.name: run.origin for run in comparison.runs}
    return [
        f"{name} is the mean of {', '.join(row.runs)}{unlike([origins[run] for run in row.runs])}"
        for name, row in comparison.rows.items()
        if row.runs[1:]
    ]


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
        "differences": {name: _as_objects(row) for name, row in comparison.differences.items()},
        "rows": {
            name: row._asdict() | {"differences": _as_objects(row.differences)}
            for name, row in comparison.rows.items()
        },
    }


def _as_objects(differences: Mapping[str, Difference]) -> dict[str, dict[str, float]]:
    return {figure: found._asdict() for figure, found in differences.items()}


def page(comparisons: Sequence[Comparison], rule_scores: RuleScores) -> str:
    """One HTML file that needs no other: the tables, plots, rules and examples."""
    rows = dict.fromkeys(name for comparison in comparisons for name in _scores(comparison))
    numbers = {name: number for number, name in enumerate(rows, start=1)}
    runs = {
        run.name: (name, run)
        for comparison in comparisons
        for name, row in comparison.rows.items()
        for run in comparison.runs
        if run.name in row.runs
    }
    curves: defaultdict[str, list[tuple[int, Curve]]] = defaultdict(list)
    for name, run in runs.values():
        for metric, curve in run.curves().items():
            curves[metric].append((numbers[name], curve))
    environment = Environment(
        loader=PackageLoader("paralab.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    return environment.get_template("page.html").render(
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        runs=runs.values(),
        numbers=numbers,
        colour=colour,
        sections=[_section(comparison, numbers, rule_scores) for comparison in comparisons],
        curves={metric: training_curves(by_run) for metric, by_run in curves.items()},
    )


def _section(
    comparison: Comparison, numbers: dict[str, int], rule_scores: RuleScores
) -> dict[str, Any]:
    """A row's rules and examples are those of its first run."""
    by_name, rows = {run.name: run for run in comparison.runs}, _scores(comparison)
    runs = {name: by_name[comparison.rows[name].runs[0]] for name in rows}
    rules = {name: _rules(run, rule_scores(run.path)) for name, run in runs.items()}
    items = zip(*(run.records[:EXAMPLES] for run in runs.values()), strict=True)
    return {
        "comparison": comparison,
        "rows": list(rows),
        "tables": tables(comparison),
        "plot": meaning_against_novelty({numbers[name]: row for name, row in rows.items()}),
        "rules": {name: own for name, own in rules.items() if own},
        "examples": [_example(dict(zip(runs, records, strict=True))) for records in items],
    }


def _example(records: Mapping[str, Record]) -> dict[str, Any]:
    parts = {name: changed_words(record.source, record.output) for name, record in records.items()}
    new = sum(len(text) for own in parts.values() for text, is_new in own if is_new)
    verdicts = [record.verdict for record in records.values() if record.verdict]
    return {
        "records": records,
        "parts": parts,
        "changed": round(new / max(1, sum(len(r.output) for r in records.values())), 3),
        "lost": sum(not verdict["kept"] for verdict in verdicts),
    }


def changed_words(source: str, output: str) -> list[tuple[str, bool]]:
    """The output in parts, each with whether its words are new, or have moved."""
    words = list(WORD.finditer(output))
    before, after = list(map(fold, WORD.findall(source))), [fold(word[0]) for word in words]
    parts, done = [], 0
    for kind, _, _, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        if kind in ("replace", "insert"):
            start, end = words[first].start(), words[last - 1].end()
            parts += [(output[done:start], False), (output[start:end], True)]
            done = end
    return [part for part in [*parts, (output[done:], False)] if part[0]]


def _rules(run: SavedOutputs, scores: Mapping[str, float]) -> list[tuple[str, int, float | None]]:
    """The most followed, with how often and their score in the rulebook."""
    followed = run.rules_followed()
    ranked = sorted(dict.fromkeys([*scores, *followed]), key=lambda rule: -followed[rule])
    return [(rule, followed[rule], scores.get(rule)) for rule in ranked[:RULES]]


def colour(number: int) -> str:
    return COLOURS[(number - 1) % len(COLOURS)]


def meaning_against_novelty(scores: Mapping[int, Mapping[str, Any]]) -> str:
    """By row number. Meaning is the judge's if every row has it, and else BLEU."""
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


def training_curves(curves: Sequence[tuple[int, Curve]]) -> str:
    """One metric. Each run's curve comes with the number of its row."""
    axes = _axes(3.6, 2.3)
    for number, curve in curves:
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
