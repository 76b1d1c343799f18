"""The records of a JSON or JSON Lines file, and the rows of a workbook."""

import io
import json
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Any

from paralab.data.files.archive import File
from paralab.data.files.textfile import read_lines
from paralab.errors import ParalabError

# A file that cannot be streamed takes about ten times this in memory.
MOST_BYTES_AT_ONCE = 250_000_000


def json_document(file: File) -> Any:
    return parse_json(_whole(read_lines(file), file), 1, file)


def json_records(file: File) -> Iterator[tuple[int, Any]]:
    """Numbered by line if there is one on each, and else by their place in the document."""
    lines = enumerate(read_lines(file), start=1)
    filled = ((number, line) for number, line in lines if line.strip())
    head = [line for _, line in zip(range(2), filled, strict=False)]
    if _has_a_record_a_line([line for _, line in head], file):
        for number, line in chain(head, filled):
            yield number, parse_json(line, number, file)
    elif head:
        yield from enumerate(_records(json_document(file)), start=1)


def workbook_rows(file: File, sheet: str | None) -> Iterator[tuple[int, list[Any]]]:
    """A formula gives the value that was saved with it."""
    for number, cells in enumerate(workbook_cells(file, sheet), start=1):
        yield number, [cell.value for cell in cells]


def workbook_cells(file: File, sheet: str | None, formulas: bool = False) -> Iterator[Any]:
    """Each row as openpyxl's cells."""
    from openpyxl import load_workbook

    with file.open() as stream:
        content = stream.read(MOST_BYTES_AT_ONCE + 1)
    _require_small(len(content), file)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas)
        chosen = _sheet(book, sheet, file)
        chosen.reset_dimensions()  # some programs write wrong ones
        yield from chosen.iter_rows()
    except ParalabError:
        raise
    except Exception as error:  # zip, XML and openpyxl share no narrower class
        raise ParalabError(
            f"{file} is not a whole xlsx workbook: {error}. Save it again."
        ) from error


def _sheet(book: Any, name: str | None, file: File) -> Any:
    filled = [
        sheet
        for sheet in book.worksheets
        if any(any(row) for row in sheet.iter_rows(max_row=100, values_only=True))
    ]
    shown = [sheet for sheet in filled if sheet.sheet_state == "visible"] or book.worksheets[:1]
    chosen = [s for s in book.worksheets if s.title.lower() == name.lower()] if name else shown
    if len(chosen) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in filled)
        raise ParalabError(f"{file} has the sheets {titles}. Choose one with --sheet.")
    return chosen[0]


def _records(document: Any) -> list[Any]:
    """From a list, or from an object: around one list, of columns, or by sentence or split."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if 2 * sum(len(key.split()) > 3 for key in document) > len(document):
        return [{"source": key, "paraphrases": value} for key, value in document.items()]
    lists = [v for v in document.values() if isinstance(v, list) and v and _is_nested(v[0])]
    if "train" in document and len(lists) == len(document) > 1:
        return [
            (record if isinstance(record, dict) else {"sentences": record}) | {"split": split}
            for split, records in document.items()
            for record in records
        ]
    if len(lists) == 1 and not _are_columns(document):
        names = document.get("columns")  # pandas' "split"
        return [names, *lists[0]] if isinstance(names, list) else lists[0]
    if _are_columns(document):
        columns = [list(v.values()) if isinstance(v, dict) else v for v in document.values()]
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return list(document.values()) if all(map(_is_nested, document.values())) else [document]


def _are_columns(document: dict[str, Any]) -> bool:
    values = document.values()
    numbered = all(isinstance(v, list) or all(map(str.isdigit, v)) for v in values if _is_nested(v))
    whole = all(map(_is_nested, values)) and len({len(v) for v in values}) == 1
    return len(document) > 1 and whole and numbered and "columns" not in document


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list)


def _has_a_record_a_line(head: list[str], file: File) -> bool:
    if file.suffix == ".json":
        return len(head) == 2 and _is_json(head[0])
    first = head[0].strip() if head else "["
    return first not in ("[", "{") and (len(head) == 2 or first.startswith("{"))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def parse_json(text: str, first_line: int, file: File) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise ParalabError(
            f"{file}, line {first_line + error.lineno - 1} is not valid JSON: {error.msg} at "
            f"column {error.colno}. Mend it, or if the file is cut short, copy it again."
        ) from error
    except (ValueError, RecursionError) as error:
        raise ParalabError(f"{file}, line {first_line} is not usable JSON: {error}.") from error


def _whole(lines: Iterator[str], file: File) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        _require_small(size := size + len(line), file)
    return "\n".join(kept)


def _require_small(size: int, file: File) -> None:
    if size > MOST_BYTES_AT_ONCE:
        raise ParalabError(
            f"{file} is over {MOST_BYTES_AT_ONCE // 10**6} MB, the limit for JSON and xlsx. "
            "Save it as JSON Lines or CSV, which are streamed."
        )
