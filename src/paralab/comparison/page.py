"""Comparisons as one HTML page, which loads nothing and runs no script."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from paralab.comparison import plots
from paralab.comparison.compare import Comparison
from paralab.comparison.runs import Curve, Run
from paralab.ruler.rulebook import FILE_NAME, Rulebook
from paralab.training.model_folder import ModelFolder

EXAMPLES, RULES = 25, 15


def page(sections: Sequence[tuple[Comparison, dict[str, list[list[str]]]]]) -> str:
    """Each comparison comes with its tables."""
    runs = {run.name: run for comparison, _ in reversed(sections) for run in comparison.runs}
    names = dict.fromkeys(run.name for comparison, _ in sections for run in comparison.runs)
    numbers = {name: number for number, name in enumerate(names, start=1)}
    curves: defaultdict[str, dict[int, Curve]] = defaultdict(dict)
    for name, number in numbers.items():
        for metric, curve in runs[name].curves().items():
            curves[metric][number] = curve
    environment = Environment(
        loader=PackageLoader("paralab.comparison", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        numbers=numbers,
        colour=plots.colour,
        sections=[_section(comparison, tables, numbers) for comparison, tables in sections],
        curves={metric: plots.training_curves(own) for metric, own in curves.items()},
    )


def _section(comparison: Comparison, tables: object, numbers: dict[str, int]) -> dict[str, Any]:
    runs = comparison.runs
    scores = {numbers[name]: own for name, own in comparison.scores.items()}
    return {
        "comparison": comparison,
        "tables": tables,
        "plot": plots.meaning_against_novelty(scores),
        "rules": {run.name: rules for run in runs if (rules := _rules(run))},
        "examples": [
            {run.name: run.records[item] for run in runs}
            for item in range(min(EXAMPLES, len(runs[0].records)))
        ],
    }


def _rules(run: Run) -> list[tuple[str, int, float | None]]:
    """The most followed, with how often and their score in the rulebook."""
    path = (ModelFolder.find(run.path) or run.path) / FILE_NAME
    entries = Rulebook.read(path).entries if path.is_file() else []
    scores = {str(entry.rule): entry.score for entry in entries}
    followed = run.rules_followed()
    ranked = sorted(dict.fromkeys([*scores, *followed]), key=lambda rule: -followed[rule])
    return [(rule, followed[rule], scores.get(rule)) for rule in ranked[:RULES]]
