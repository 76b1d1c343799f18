"""Blind rating sheets: written for raters, and read back as means and Cohen's kappa."""

import json
import logging
import random
import re
import secrets
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from paralab.data.files.columns import named
from paralab.data.files.file import File
from paralab.data.files.formats import json_document
from paralab.data.files.table import read_table
from paralab.errors import ParalabError
from paralab.evaluation.compare import SavedOutputs
from paralab.evaluation.report import table
from paralab.evaluation.results import require_free
from paralab.io import staged, write_text

log = logging.getLogger(__name__)

KEY = "key.json"
LOWEST, HIGHEST = 1, 5
MOST_RATERS = 100

# What each paper's raters were asked about.
CRITERIA = {
    "ruler": {
        "relevance": "Does the paraphrase mean what the original means?",
        "dissimilarity": "Is it worded differently from the original?",
    },
    "set2seq": {
        "fluency": "Is the paraphrase grammatical, and does it make sense?",
        "accuracy": "Does it say what the original says, in other words?",
    },
}

Row = tuple[str, str, str]  # id, source, output
Sheet = dict[tuple[str, str], int]  # by row id and criterion


def export(
    runs: Sequence[SavedOutputs], out: Path, criteria: str, items: int, raters: int, seed: int = 0
) -> list[Path]:
    """A workbook for each rater, in an order of its own, and the key. Returns the workbooks.

    An output that several systems share is rated once.
    """
    require_free(out)
    if items < 1 or not 1 <= raters <= MOST_RATERS:
        raise ParalabError(f"Ask for at least 1 item, and for 1 to {MOST_RATERS} raters.")
    outputs = {run.name: {record.source: record.output for record in run.records} for run in runs}
    shared = sorted(set.intersection(*map(set, outputs.values())))
    if len(shared) < items:
        raise ParalabError(
            f"These runs have {len(shared):,} inputs in common. Ask for fewer with --items, or "
            "evaluate them on the same dataset."
        )
    rng = random.Random(seed)
    sources = rng.sample(shared, items)
    pairs = sorted(
        {(source, by_source[source]) for by_source in outputs.values() for source in sources}
    )
    # No seed: a sheet from another export must never fit this key.
    ids = {pair: f"p{secrets.token_hex(5)}" for pair in pairs}
    key = {
        "format_version": 1,
        "criteria": list(CRITERIA[criteria]),
        "systems": {
            name: [ids[s, by_source[s]] for s in sources] for name, by_source in outputs.items()
        },
        "rows": {ids[pair]: pair for pair in pairs},
    }
    names = [f"sheet-{number}.xlsx" for number in range(1, raters + 1)]
    with staged(out) as staging:
        staging.mkdir()
        write_text(staging / KEY, json.dumps(key, indent=1) + "\n")
        for name in names:
            rows = [(ids[pair], *pair) for pair in rng.sample(pairs, len(pairs))]
            _workbook(rows, CRITERIA[criteria]).save(staging / name)
    return [out / name for name in names]


def _workbook(rows: Sequence[Row], questions: dict[str, str]) -> Workbook:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.append([f"Rate each row from {LOWEST} (not at all) to {HIGHEST} (fully)."])
    for criterion, question in questions.items():
        sheet.append([f"{criterion}: {question}"])
    sheet.append(["id", "original", "paraphrase", *questions])
    header = sheet.max_row
    for cell in sheet[header]:
        cell.font = Font(bold=True)
    for number, row in enumerate(rows, start=header + 1):
        for column, text in enumerate(row, start=1):
            cell = sheet.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            cell.data_type, cell.quotePrefix = "s", True  # text, even if it opens with "="
            cell.alignment = Alignment(wrap_text=True, vertical="top")
    scale = DataValidation(
        "whole", str(LOWEST), str(HIGHEST), operator="between", showErrorMessage=True
    )
    scale.add(f"D{header + 1}:E{sheet.max_row}")
    sheet.add_data_validation(scale)
    sheet.freeze_panes = f"A{header + 1}"
    for column_name, width in zip("ABCDE", (14, 55, 55, 14, 14), strict=True):
        sheet.column_dimensions[column_name].width = width
    return book


class Summary(NamedTuple):
    mean: float | None
    kappa: float | None  # Cohen's, averaged over the pairs of raters for whom it is defined
    ratings: int


def read(folder: Path, paths: Sequence[Path] = ()) -> dict[str, dict[str, Summary]]:
    """By system and criterion. Each sheet is one rater's; without `paths`, those in `folder`."""
    match json_document(File(folder / KEY)):
        case {
            "format_version": 1,
            "criteria": list(criteria),
            "systems": dict(systems),
            "rows": dict(rows),
        }:
            pass
        case _:
            raise ParalabError(f"{folder / KEY} is not a key from `paralab ratings export`.")
    paths = paths or sorted(p for p in folder.glob("[!.~]*") if p.is_file() and p.name != KEY)
    sheets: dict[Path, Sheet] = {}
    for path in paths:
        sheet = _read_sheet(path, criteria, set(rows))
        if sheet:
            _check_raters_differ(path, sheet, sheets)
            sheets[path] = sheet
        if missing := len(rows) * len(criteria) - len(sheet):
            log.warning("%s lacks %d ratings.", path, missing)
    if not sheets:
        raise ParalabError(f"No sheet holds a rating. Save the filled sheets into {folder}.")
    return {
        system: {c: _summary([(row, c) for row in ids], list(sheets.values())) for c in criteria}
        for system, ids in systems.items()
    }


def _read_sheet(path: Path, criteria: list[str], ids: set[str]) -> Sheet:
    found = read_table(File(path), ["id", *criteria].__contains__)
    columns = [named(found, name) for name in ("id", *criteria)]
    sheet: Sheet = {}
    for row in found.rows:
        if row.is_empty or found.repeats_header(row):
            continue
        row_id, *ratings = map(row.text, columns)
        if row.misfit or row_id not in ids:
            raise ParalabError(
                f"{found.where(row)}: this row was edited or repeated, or the sheet is from "
                f"another export. Its id is {row_id[:20]!r}. Change only the ratings."
            )
        ids.remove(row_id)
        for criterion, rating in zip(criteria, ratings, strict=True):
            if re.fullmatch(rf"[{LOWEST}-{HIGHEST}]([.,]0+)?", rating):
                sheet[row_id, criterion] = int(rating[0])
            elif rating:
                raise ParalabError(
                    f"{found.where(row)}: the {criterion} is {rating[:20]!r}. Give a whole number "
                    f"from {LOWEST} to {HIGHEST}, or leave it empty."
                )
    return sheet


def _check_raters_differ(path: Path, sheet: Sheet, others: dict[Path, Sheet]) -> None:
    """A rater who is counted twice inflates kappa."""
    for other, other_sheet in others.items():
        if other.stem == path.stem and (other.parent == path.parent or other_sheet == sheet):
            raise ParalabError(f"{path} and {other} are one rater's sheet. Name only one of them.")
        if other_sheet == sheet:
            log.warning("%s and %s agree on everything. If one is a copy, remove it.", path, other)


def _summary(cells: list[tuple[str, str]], sheets: list[Sheet]) -> Summary:
    ratings = [sheet[cell] for sheet in sheets for cell in cells if cell in sheet]
    kappas = [
        cohens_kappa([(a[cell], b[cell]) for cell in cells if cell in a and cell in b])
        for a, b in combinations(sheets, 2)
    ]
    return Summary(_mean(ratings), _mean([k for k in kappas if k is not None]), len(ratings))


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def cohens_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """None where chance alone would make the two agree every time."""
    first, second = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    total, agreed = len(pairs), sum(a == b for a, b in pairs)
    by_chance = sum(first[rating] * second[rating] for rating in first)
    return (agreed * total - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None


def render(results: dict[str, dict[str, Summary]], style: str) -> str:
    if style == "json":
        return json.dumps({s: {c: row[c]._asdict() for c in row} for s, row in results.items()})
    criteria = next(iter(results.values()))
    cells = [["", *(text for criterion in criteria for text in (criterion, "kappa", "ratings"))]]
    for system, row in results.items():
        cells.append([system])
        for mean, kappa, count in row.values():
            cells[-1] += [*("-" if x is None else f"{x:z.2f}" for x in (mean, kappa)), str(count)]
    return table(cells, style)
