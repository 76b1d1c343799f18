"""docs/results.md, from the tables and the committed results alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, stdev
from string import ascii_lowercase
from textwrap import fill
from typing import Any

from paralab.evaluation.report import HEADINGS, cell, remark, table

from . import plot
from .claims import Lead, least_lead
from .results import Result
from .tables import FOLDER, Table

FILE = Path("docs/results.md")
PREFACE = FOLDER / "preface.md"
FIRST = ("ibleu", "kept", "good")  # iBLEU alone would reward the loss of meaning

Rows = dict[str, list[Result]]  # by name, a result for each seed
Marks = dict[tuple[str, str], str]  # a letter for each commit and hardware


def page(tables: Sequence[Table]) -> str:
    found = (Result.find(trial) for spec in tables for trial in spec.trials())
    makers = Counter(result.maker for result in found if result)
    # The commonest needs no mark.
    letters = ["", *ascii_lowercase]
    marks = {maker: letters[rank] for rank, (maker, _) in enumerate(makers.most_common())}
    legend = [
        f"{f'*{mark}*' if mark else 'Unmarked'}: commit {commit}, on {hardware}."
        for (commit, hardware), mark in marks.items()
    ]
    blocks = [block for own in tables for block in _section(own, marks)]
    preface = PREFACE.read_text(encoding="utf-8").strip()
    return "\n\n".join([preface.replace("MAKERS", " ".join(legend)), *blocks]) + "\n"


def measured(spec: Table, column: str) -> Rows:
    """Only the rows that share the first one's test items, since the others do not compare."""
    rows = _recorded(spec, column)
    signatures = {name: {seed.scores["signature"] for seed in own} for name, own in rows.items()}
    first = [own[0].scores["signature"] for own in rows.values()][:1]
    return {name: own for name, own in rows.items() if signatures[name] == set(first)}


def _recorded(spec: Table, column: str) -> Rows:
    names = spec.rows_of(column)
    found = {name: list(map(Result.find, spec.cell(name, column))) for name in names}
    return {name: list(filter(None, own)) for name, own in found.items() if all(own)}


def _section(spec: Table, marks: Marks) -> Iterator[str]:
    yield f"## {spec.title}"
    yield _wrapped(f"{spec.about.strip()} (`TABLE={spec.name}`)")
    columns = {column: measured(spec, column) for column in spec.columns}
    for column, rows in columns.items():
        recorded = _recorded(spec, column)
        if rows:
            yield _examples(rows) if spec.examples else _scores(spec, column, rows, marks)
        if odd := "; ".join(name for name in recorded if name not in rows):
            yield _wrapped(f"Left out of {column}, as they were scored on other test items: {odd}.")
        if missing := [name for name in spec.rows_of(column) if name not in recorded]:
            which = "; ".join(missing) if recorded else "any row"
            yield _wrapped(f"Not measured for {column}: {which}.")
    if spec.plot:
        image = plot.file_of(spec).relative_to(FILE.parent).as_posix()
        yield f"![Each row's share of meaning kept, against its iBLEU]({image})"
    if remarks := "\n".join([*_verdicts(spec, columns), *_paper(spec)]):
        yield remarks


def _scores(spec: Table, column: str, rows: Rows, marks: Marks) -> str:
    figures = [*FIRST, *spec.figures]
    title = f"{column}, {next(iter(rows.values()))[0].scores['items']:,} items"
    cells = [[title, *(HEADINGS[figure] for figure in figures), "minutes"]]
    over_seeds = any(seeds[1:] for seeds in rows.values())
    for name, seeds in rows.items():
        own = [_cell([seed.scores for seed in seeds], figure, over_seeds) for figure in figures]
        minutes = mean(seed.minutes for seed in seeds)
        made_by = "".join(sorted({marks.get(seed.maker, "") for seed in seeds}))
        cells.append([name, *own, f"{f'{minutes:.0f}' if minutes else '-'} {made_by}".strip()])
    return table(cells, "markdown")


def _cell(seeds: Sequence[dict[str, Any]], figure: str, over_seeds: bool) -> str:
    values = [seed[figure] for seed in seeds]
    if over_seeds:
        return f"{mean(values):z.2f}" + (f" ±{stdev(values):.2f}" if values[1:] else "")
    return cell(seeds[0], figure) if figure == "ibleu" else f"{values[0]:.1f}"


def _examples(rows: Rows) -> str:
    inputs = [str(example["source"]) for example in next(iter(rows.values()))[0].examples]
    outputs = ([name, *(str(e["output"]) for e in own[0].examples)] for name, own in rows.items())
    lines = [[remark(text, "markdown") for text in row] for row in [["Input", *inputs], *outputs]]
    lines.insert(1, ["---"] * len(lines[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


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


def _paper(spec: Table) -> Iterator[str]:
    for column, rows in spec.paper.items():
        figures = "; ".join(f"{name} {ibleu:.2f}" for name, ibleu in rows.items())
        yield _wrapped(f"- The paper's own iBLEU for {column}: {figures}.", indent="  ")


def _wrapped(text: str, indent: str = "") -> str:
    return fill(text, 120, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
