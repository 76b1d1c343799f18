"""docs/results.md, from the tables and the committed results alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from string import ascii_lowercase
from textwrap import fill

from paralab.evaluation.report import HEADINGS, cell, remark, table

from . import plot
from .claims import Lead, least_lead
from .results import Result
from .tables import FOLDER, Table

FILE = Path("docs/results.md")
PREFACE = FOLDER / "preface.md"

Rows = dict[str, list[Result]]  # by name, a result for each seed


def page(tables: Sequence[Table]) -> str:
    blocks = [block for own in tables for block in _section(own)]
    return "\n\n".join([PREFACE.read_text(encoding="utf-8").strip(), *blocks]) + "\n"


def measured(spec: Table, column: str) -> Rows:
    """Only the rows that share the first one's test items, since the others do not compare."""
    rows = _recorded(spec, column)
    signatures = {name: {seed.scores["signature"] for seed in own} for name, own in rows.items()}
    first = [own[0].scores["signature"] for own in rows.values()][:1]
    return {name: own for name, own in rows.items() if signatures[name] == set(first)}


def _recorded(spec: Table, column: str) -> Rows:
    found = {name: list(map(Result.find, spec.cell(name, column))) for name in spec.rows}
    return {name: list(filter(None, own)) for name, own in found.items() if all(own)}


def _section(spec: Table) -> Iterator[str]:
    yield f"## {spec.title}"
    yield f"{_wrapped(spec.about.strip())}\n`make reproduce TABLE={spec.name}`"
    columns = {column: measured(spec, column) for column in spec.columns}
    for column, rows in columns.items():
        recorded = _recorded(spec, column)
        if rows:
            yield from _examples(rows) if spec.examples else _scores(spec, column, rows)
        if odd := "; ".join(name for name in recorded if name not in rows):
            yield _wrapped(f"Left out of {column}, as they were scored on other test items: {odd}.")
        if missing := [name for name in spec.rows if name not in recorded]:
            which = "; ".join(missing) if recorded else "any row"
            yield _wrapped(f"Not measured for {column}: {which}.")
    if spec.plot:
        image = plot.file_of(spec).relative_to(FILE.parent).as_posix()
        yield f"![Each row's BLEU against its self-BLEU, with lines of equal iBLEU]({image})"
    if verdicts := "\n".join(_verdicts(spec, columns)):
        yield verdicts
    if spec.paper:
        yield f"<details><summary>The paper's own figures</summary>\n\n{_paper(spec)}\n\n</details>"


def _scores(spec: Table, column: str, rows: Rows) -> Iterator[str]:
    lines = [
        (f"{name}, seed {seed}" if len(results) > 1 else name, result)
        for name, results in rows.items()
        for seed, result in zip(spec.rows[name].seeds, results, strict=True)
    ]
    machines = sorted({result.run["hardware"] for _, result in lines if result.minutes})
    marks = dict(zip(machines, ascii_lowercase if len(machines) > 1 else [""], strict=False))
    title = f"{column}, {lines[0][1].scores['items']:,} items"
    cells = [[title, *(HEADINGS[figure] for figure in spec.figures), "minutes"]]
    for name, own in lines:
        minutes = f"{own.minutes:.1f} {marks[own.run['hardware']]}" if own.minutes else "-"
        cells.append([name, *(cell(own.scores, f) for f in spec.figures), minutes.strip()])
    yield table(cells, "markdown")
    if machines:
        listed = "; ".join(f"{mark}: {name}" if mark else name for name, mark in marks.items())
        yield _wrapped(f"Trained on {listed}.")


def _examples(rows: Rows) -> Iterator[str]:
    for same_input in zip(*(results[0].examples for results in rows.values()), strict=True):
        lines = [f"**{remark(str(same_input[0]['source']), 'markdown')}**", ""]
        for name, example in zip(rows, same_input, strict=True):
            rule = f" (`` {example['rule']} ``)" if example["rule"] else ""
            lines.append(f"- {name}: {remark(str(example['output']), 'markdown')}{rule}")
        yield "\n".join(lines)


def _verdicts(spec: Table, columns: dict[str, Rows]) -> Iterator[str]:
    for claim in spec.claims:
        leads = {column: least_lead(claim, rows) for column, rows in columns.items()}
        if found := [f"{column}: {_spelled(lead)}." for column, lead in leads.items() if lead]:
            yield _wrapped(f"- *{claim.says}* {' '.join(found)}", indent="  ")


def _spelled(lead: Lead) -> str:
    figures = f"{mean(lead.by_seed):+.2f} ({lead.low:+.2f} to {lead.high:+.2f})"
    seeds = ", ".join(f"{own:+.2f}" for own in lead.by_seed)
    return f"**{lead.verdict}**, {figures} against “{lead.rival}”" + (
        f"; by seed {seeds}" if len(lead.by_seed) > 1 else ""
    )


def _paper(spec: Table) -> str:
    """Its figures are the first of the table's own, in their order."""
    blocks = []
    for column, rows in spec.paper.items():
        figures = spec.figures[: max(map(len, rows.values()))]
        cells = [[f"{column}, in the paper", *(HEADINGS[figure] for figure in figures)]]
        for name, values in rows.items():
            shown = [f"{value:.2f}" for value in values]
            cells.append([name, *shown, *["-"] * (len(figures) - len(shown))])
        blocks.append(table(cells, "markdown"))
    return "\n\n".join(blocks)


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, 110, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
