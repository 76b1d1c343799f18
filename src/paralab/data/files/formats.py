"""The records of CSV, JSON, xlsx, Parquet and Arrow files, each read by its own library."""

import csv
import io
import json
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from typing import Any, NamedTuple

from paralab.data.files.file import File, explained, read_lines
from paralab.errors import ParalabError

# A file that cannot be streamed takes about ten times this in memory.
MOST_BYTES_AT_ONCE = 250_000_000


class Record(NamedTuple):
    line: int  # its first
    cells: Any  # a list, or a dict by name
    written: str = ""  # in CSV, with its line end
    delimiter: str = ","
    stray_quote: bool = False

    @property
    def as_written(self) -> list[str]:
        """The cells of CSV, each with any quotes and spaces that it has in the file."""
        joint, pieces = self.delimiter, iter(self.written.rstrip("\r\n").split(self.delimiter))
        return [joint.join(islice(pieces, cell.count(joint) + 1)) for cell in self.cells]


def delimited_records(lines: Iterator[str], delimiter: str, width: int = 0) -> Iterator[Record]:
    """As the standard says. In a line that breaks it, quotes are text, and swallow no rows."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_BYTES_AT_ONCE))
    number, [lines] = 1, tee(lines, 1)
    for first in lines:
        cells, row_lines, stray = first.rstrip("\r\n").split(delimiter), [first], False
        try:
            if '"' in first:
                cells, row_lines = _quoted(first, lines, delimiter, width) or (cells, row_lines)
        except csv.Error:
            stray = delimiter != "\t"
        written = "".join([first, *islice(lines, len(row_lines) - 1)])
        yield Record(number, cells, written, delimiter, stray)
        number += len(row_lines)


def _quoted(first: str, lines: Iterator[str], delimiter: str, width: int) -> Any:
    """The cells and the lines of the row that starts with `first`. It takes none from `lines`."""
    _, ahead, again = tee(lines, 3)
    options: Any = {"delimiter": delimiter, "strict": True, "skipinitialspace": True}
    cells = next(reader := csv.reader(chain([first], ahead), **options))
    row_lines = [first, *islice(again, reader.line_num - 1)]
    # Corpora put tabs between texts and quote nothing, so each of their lines is a row.
    are_rows = delimiter == "\t" and all(s.count("\t") + 1 == width for s in row_lines if s.strip())
    return None if are_rows and (len(row_lines), len(cells)) != (1, width) else (cells, row_lines)


def json_document(file: File) -> Any:
    return parse_json(_whole(file, read_lines(file, keep_ends=True)), file)


def json_records(file: File) -> Iterator[Record]:
    """Numbered by line if there is one on each, and else by their place in the document."""
    if has_a_record_a_line(file):
        lines = enumerate(read_lines(file), start=1)
        return (Record(n, parse_json(line, file, n)) for n, line in lines if line.strip())
    return (Record(n, cells) for n, cells in enumerate(_unwrapped(json_document(file)), start=1))


def has_a_record_a_line(file: File) -> bool:
    head = list(islice(filter(str.strip, read_lines(file)), 2))
    with suppress(ParalabError):
        first = parse_json(head[0], file) if head else {}
        return len(head) != 1 or (file.suffix != ".json" and isinstance(first, dict))
    return False


def parse_json(text: str, file: File, first_line: int = 1) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise ParalabError(
            f"{file}, line {line} is not valid JSON: {cause}. Mend it, or if the file is cut "
            "short, copy it again."
        ) from error


def _unwrapped(document: Any) -> list[Any]:
    """From a list, or from an object: by sentence, by split, of columns, or around one list."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if 2 * sum(len(key.split()) > 3 for key in document) > len(document):
        return [{"source": key, "paraphrases": value} for key, value in document.items()]
    nested = [v for v in document.values() if isinstance(v, dict | list)]
    lists = [v for v in nested if isinstance(v, list) and v and isinstance(v[0], dict | list)]
    if "train" in document and len(lists) == len(document) > 1:
        return [
            (record if isinstance(record, dict) else {"sentences": record}) | {"split": split}
            for split, records in document.items()
            for record in records
        ]
    if isinstance(document.get("columns"), list) and len(lists) == 1:  # pandas' "split"
        return [document["columns"], *lists[0]]
    numbered = [v for v in nested if isinstance(v, list) or all(map(str.isdigit, v))]
    if len(numbered) == len(document) > 1 and len(set(map(len, numbered))) == 1:
        columns = [list(v.values()) if isinstance(v, dict) else v for v in numbered]
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return lists[0] if len(lists) == 1 else nested if len(nested) == len(document) else [document]


def worksheet(file: File, name: str | None) -> Any:
    """The one with this name, or else the only one that is visible and filled."""
    from openpyxl import load_workbook

    with file.open() as stream, warnings.catch_warnings(action="ignore"):  # about styles
        content = _whole(file, iter(lambda: stream.read(1 << 20), b""), b"")
        sheets = load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        filled = [sheet for sheet in sheets if any(map(any, islice(sheet.values, 100)))]
    shown = [sheet for sheet in filled if sheet.sheet_state == "visible"] or sheets[:1]
    chosen = [sheet for sheet in sheets if sheet.title.lower() == name.lower()] if name else shown
    if len(chosen) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in filled)
        raise ParalabError(f"{file} has the sheets {titles}. Choose one with --sheet.")
    return chosen[0]


def workbook_records(file: File, sheet: str | None) -> Iterator[Record]:
    """Up to the last value. A formula gives the one that was saved with it."""
    from openpyxl.utils.escape import unescape

    done = 0
    with explained(file):
        for number, cells in enumerate(worksheet(file, sheet).values, start=1):
            if any(cell not in (None, "") for cell in cells):
                yield from (Record(empty, []) for empty in range(done + 1, number))
                values = [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
                yield Record(done := number, values)


def arrow_records(file: File) -> Iterator[Record]:
    """Of Parquet, or of what `datasets` saved: one shard, or the folder of one split."""
    from pyarrow import ipc, parquet, types

    shards = (
        list(map(File, sorted(file.path.glob("data-*.arrow")))) if file.path.is_dir() else [file]
    )
    if not shards:
        raise ParalabError(f"{file} is a folder. Give a file, or one split that `datasets` saved.")
    number = 0
    for shard in shards:
        with shard.open() as stream:
            is_arrow = shard.suffix == ".arrow"
            batches = (
                ipc.open_stream(stream) if is_arrow else parquet.ParquetFile(stream).iter_batches()
            )
            for batch in batches:
                # A class's number says nothing: 0 may well stand for "paraphrase".
                info = json.loads((batch.schema.metadata or {}).get(b"huggingface", "{}"))
                features = info.get("info", {}).get("features", {}).items()
                names = {k: dict(enumerate(v["names"])) for k, v in features if "names" in v}
                for i, field in enumerate(batch.schema):  # Python's times hold no nanoseconds
                    if types.is_temporal(field.type):
                        batch = batch.set_column(i, field.name, batch[i].cast("string"))
                for row in batch.to_pylist():
                    classes = {key: names[key].get(row[key]) for key in names.keys() & row}
                    yield Record(number := number + 1, row | classes)


def _whole(file: File, parts: Iterator[Any], joint: Any = "") -> Any:
    kept, size = [], 0
    for part in parts:
        kept.append(part)
        if (size := size + len(part)) > MOST_BYTES_AT_ONCE:
            raise ParalabError(
                f"{file} is over {MOST_BYTES_AT_ONCE // 10**6} MB, the limit for JSON and xlsx. "
                "Save it as JSON Lines or CSV, which are streamed."
            )
    return joint.join(kept)
