"""Sheets for people to rate paraphrases on, without knowing which system wrote which."""

import json
import random
import secrets
from collections.abc import Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from paralab.atomic import staged, write_text
from paralab.comparison.runs import Run
from paralab.errors import ParalabError
from paralab.training.run_folder import require_free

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


def export(
    runs: Sequence[Run], out: Path, criteria: str, items: int, raters: int, seed: int = 0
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
    pairs = sorted({(source, own[source]) for own in outputs.values() for source in sources})
    # No seed: a sheet from another export must never fit this key.
    ids = {pair: f"p{secrets.token_hex(5)}" for pair in pairs}
    key = {
        "format_version": 1,
        "criteria": list(CRITERIA[criteria]),
        "systems": {name: [ids[s, own[s]] for s in sources] for name, own in outputs.items()},
        "rows": {ids[pair]: pair for pair in pairs},
    }
    names = [f"sheet-{number}.xlsx" for number in range(1, raters + 1)]
    with staged(out) as draft:
        draft.mkdir()
        write_text(draft / KEY, json.dumps(key, indent=1) + "\n")
        for name in names:
            rows = [(ids[pair], *pair) for pair in rng.sample(pairs, len(pairs))]
            _workbook(rows, CRITERIA[criteria]).save(draft / name)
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
