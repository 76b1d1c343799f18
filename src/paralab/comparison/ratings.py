"""Filled rating sheets to each system's means, and to how far the raters agree."""

import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from paralab.comparison.sheets import HIGHEST, KEY, LOWEST
from paralab.data.files.columns import named
from paralab.data.files.file import File
from paralab.data.files.formats import json_document
from paralab.data.files.table import read_table
from paralab.errors import ParalabError
from paralab.evaluation.report import table

log = logging.getLogger(__name__)

Sheet = dict[tuple[str, str], int]  # by row id and criterion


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
        if missing := len(rows) * len(criteria) - len(sheet):
            log.warning("%s lacks %d ratings.", path, missing)
        if sheet:
            sheets[path] = sheet
    if not sheets:
        raise ParalabError(f"No sheet holds a rating. Save the filled sheets into {folder}.")
    return {
        system: {c: _summary([(row, c) for row in own], list(sheets.values())) for c in criteria}
        for system, own in systems.items()
    }


def cohens_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """None where chance alone would make the two agree every time."""
    first, second = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    total, agreed = len(pairs), sum(a == b for a, b in pairs)
    by_chance = sum(first[rating] * second[rating] for rating in first)
    return (agreed * total - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None


def render(results: dict[str, dict[str, Summary]], style: str) -> str:
    if style == "json":
        return json.dumps({s: {c: own[c]._asdict() for c in own} for s, own in results.items()})
    criteria = next(iter(results.values()))
    cells = [["", *(text for criterion in criteria for text in (criterion, "kappa", "ratings"))]]
    for system, own in results.items():
        cells.append([system])
        for mean, kappa, count in own.values():
            cells[-1] += [*("-" if x is None else f"{x:z.2f}" for x in (mean, kappa)), str(count)]
    return table(cells, style)


def _check_raters_differ(path: Path, sheet: Sheet, others: dict[Path, Sheet]) -> None:
    """A rater who is counted twice inflates kappa."""
    for other, own in others.items():
        if other.stem == path.stem and (other.parent == path.parent or own == sheet):
            raise ParalabError(f"{path} and {other} are one rater's sheet. Name only one of them.")
        if own == sheet:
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


def _read_sheet(path: Path, criteria: list[str], ids: set[str]) -> Sheet:
    found = read_table(File(path), ["id", *criteria].__contains__)
    columns = [named(found, name) for name in ("id", *criteria)]
    sheet: Sheet = {}
    for row in found.rows:
        if row.is_empty or found.repeats_header(row):
            continue
        own, *ratings = map(row.text, columns)
        if row.misfit or own not in ids:
            raise ParalabError(
                f"{found.where(row)}: this row was edited or repeated, or the sheet is from "
                f"another export. Its id is {own[:20]!r}. Change only the ratings."
            )
        ids.remove(own)
        for criterion, rating in zip(criteria, ratings, strict=True):
            if re.fullmatch(rf"[{LOWEST}-{HIGHEST}]([.,]0+)?", rating):
                sheet[own, criterion] = int(rating[0])
            elif rating:
                raise ParalabError(
                    f"{found.where(row)}: the {criterion} is {rating[:20]!r}. Give a whole number "
                    f"from {LOWEST} to {HIGHEST}, or leave it empty."
                )
    return sheet
