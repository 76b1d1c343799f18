"""The kinds of file that can be augmented. Each is written back in its own format."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from paralab.augment.annotated import Annotated, Conll, Rasa
from paralab.augment.document import MARKS, Document, Example, Version, Versions, as_label, line_end
from paralab.data.files import rasa
from paralab.data.files.columns import NONE, Column
from paralab.data.files.file import File, read_lines
from paralab.data.files.formats import Record, has_a_record_a_line, parse_json, worksheet
from paralab.data.files.structure import plain_lines
from paralab.data.files.table import (
    JSON_SUFFIXES,
    NO_DELIMITER,
    TABLE_SUFFIXES,
    WORKBOOK_SUFFIXES,
    column_key,
)
from paralab.errors import ParalabError
from paralab.text import markdown


@dataclass
class Lines(Document):
    """A sentence a line, with any files aligned to it. The marks go into a file of origins."""

    def __post_init__(self) -> None:
        self.outputs.append(Path(f"{self.outputs[0]}.origins"))

    def examples(self) -> Iterator[Example]:
        return (Example(lines[0]) for lines in self._aligned())

    def check(self, rows: int) -> None:
        texts = (text.strip() for text, _ in self.examples())
        if len(self.inputs) > 1:
            for path in self.inputs:
                _require_plain_ends(path)
        elif all("\t" in text for text in islice(filter(None, texts), 20)):
            raise ParalabError(
                f"{self.inputs[0]} has tabs between columns. Name one with --column."
            )

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        with ExitStack() as stack:
            styles = [(File(path).encoding(), line_end(path)) for path in self.inputs]
            styles.append(("utf-8", "\n"))  # of the origins
            files = [
                stack.enter_context(path.open("w", encoding=encoding, newline=end))
                for path, (encoding, end) in zip(paths, styles, strict=True)
            ]
            for (original, *others), row_versions in zip(self._aligned(), versions, strict=True):
                for version in row_versions:
                    text = original if version.text is None else " ".join(version.text.split())
                    lines = [text, *others, "\t".join(version.marks)]
                    for file, line in zip(files, lines, strict=True):
                        file.write(f"{line}\n")

    def _aligned(self) -> Iterator[tuple[str, ...]]:
        """Blank lines past the end of another file do not count."""
        files = [plain_lines(self.column.file), *map(read_lines, self.inputs[1:])]
        for number, lines in enumerate(zip_longest(*files), start=1):
            if None not in lines:
                yield lines
            elif filled := [i for i, line in enumerate(lines) if line and line.strip()]:
                longer, shorter = self.inputs[filled[0]], self.inputs[lines.index(None)]
                raise ParalabError(
                    f"The files are not aligned: {longer} has a line {number:,}, and "
                    f"{shorter} has none. Give each a line for every item."
                )


def _require_plain_ends(path: Path) -> None:
    """Among line feeds, a lone carriage return may be a line's end or a part of it."""
    ends = {line[-1]: n for n, line in enumerate(read_lines(path, keep_ends=True), start=1) if line}
    if ends.keys() >= {"\r", "\n"}:
        line_number = ends["\r"]
        raise ParalabError(
            f"{path}, line {line_number:,} has a lone carriage return, which could put the files "
            "out of step. Remove it."
        )


_FORMULA_OPENINGS = tuple("=+-@＝＋－＠")


class Delimited(Document):
    """CSV and TSV. A cell that is not reworded stays as it was written."""

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        (table, [key]), end = self.column.table(), line_end(self.inputs[0])
        usual = "," if table.file.suffix == ".csv" else "\t"
        delimiter, width = table.delimiter.replace(NO_DELIMITER, usual), len(table.columns)

        def line(record: Record, marks: Sequence[str], text: str | None = None) -> str:
            cells = [*record.as_written, *[""] * width][:width]
            # A lone column may hold the delimiter without quotes, and a stray quote must not
            # meet one that is written after it.
            if width == 1 or record.stray_quote:
                quoted = [_quoted(cell, delimiter) for cell in record.cells]
                cells = [*quoted, *cells[len(quoted) :]][:width]
            if text is not None:
                cells[table.columns.index(key)] = _quoted(_inert(text), delimiter)
            return delimiter.join([*cells, *marks]) + end

        with paths[0].open("w", encoding=self.encoding, newline="") as file:
            file.writelines(record.written for record in table.top[:-1])
            file.writelines(line(record, MARKS) for record in table.top[-1:])
            for row, row_versions in self._rows(table, versions):
                file.writelines(
                    line(row.record, version.marks, version.text) for version in row_versions
                )
                if not row_versions:
                    file.write(line(row.record, ["", ""]) if row.record.written.strip() else end)


def _inert(text: str) -> str:
    """A spreadsheet takes what follows an apostrophe as text."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_OPENINGS) else text


def _quoted(text: str, delimiter: str) -> str:
    # Many readers of TSV know no quoting, and the others heed only a quote that opens a cell.
    has_quote = text.lstrip().startswith('"') if delimiter == "\t" else '"' in text
    if has_quote or any(character in text for character in (delimiter, "\r", "\n")):
        return '"' + text.replace('"', '""') + '"'
    return text


_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"\s*[\[{:,]\s*+(?![\]}])")


class JsonObjects(Document):
    """A list of objects, or one on each line. Only the reworded value is written anew."""

    def examples(self) -> Iterator[Example]:
        table, [key] = self.column.table()
        label = self._label_key(table, key)
        for _, record, name in self._objects():
            self._require_unmarked(cells := {column_key(k): v for k, v in record.items()})
            text = record[name] if isinstance(record.get(name), str) else ""
            yield Example(text, as_label(cells.get(label)))

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        end, is_lines = line_end(self.inputs[0]), has_a_record_a_line(self.column.file)
        before, between, after = (
            ("", end, end) if is_lines else (f"[{end} ", f",{end} ", f"{end}]{end}")
        )
        with paths[0].open("w", encoding=self.encoding, newline="") as file:
            for (written, record, name), row_versions in zip(
                self._objects(), versions, strict=True
            ):
                for origin, text, score in row_versions:
                    whole = written if text is None else _replaced(written, name, text)
                    body = whole[:-1].rstrip()  # without its closing brace
                    marks = json.dumps({MARKS[0]: origin, MARKS[1]: score and round(score, 4)})
                    file.write(f"{before}{body}{', ' if record else ''}{marks[1:]}")
                    before = between
            file.write(after)

    def _objects(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        """Each as written and as read, with its own name for the column."""
        file, [key], exact = self.column.file, self.column.table()[1], None
        texts: Iterator[str] = read_lines(file)
        if not has_a_record_a_line(file):
            whole = "".join(read_lines(file, keep_ends=True))
            texts = (whole[span] for _, span in _members(whole))
        for number, text in ((n, item.strip()) for n, item in enumerate(texts, 1) if item.strip()):
            if not isinstance(record := parse_json(text, file, number), dict):
                raise ParalabError(
                    f'{file} holds other things than objects such as {{"text": "..."}}. Give a '
                    "list of those, or one on each line."
                )
            exact = self.column.name if self.column.name in record else exact
            yield text, record, exact or next((n for n in record if column_key(n) == key), key)


def _members(text: str) -> Iterator[tuple[Any, slice]]:
    """A list's items, or an object's keys and values in turn, and where each is written."""
    end = 0
    while opening := _BETWEEN.match(text, end):
        value, end = _DECODER.raw_decode(text, opening.end())
        yield value, slice(opening.end(), end)


def _replaced(written: str, name: str, text: str) -> str:
    members = _members(written)
    span = {key: span for (key, _), (_, span) in zip(members, members, strict=True)}[name]
    return written[: span.start] + json.dumps(text, ensure_ascii=False) + written[span.stop :]


class Parquet(Document):
    encoding = "utf-8"

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        table, [key] = self.column.table()
        rows = [
            (row.record.line - 1, row.cells[key] if version.text is None else version.text, version)
            for row, row_versions in self._rows(table, versions)
            for version in row_versions or [Version(0)]
        ]
        numbers, texts, marks = zip(*rows, strict=True)
        with table.file.open() as stream:
            out = _with_its_index(parquet.read_table(stream))
        if any(map(pa.types.is_string_view, out.schema.types)):  # Arrow cannot `take` from those
            out = pa.concat_tables(out.slice(number, 1) for number in numbers).combine_chunks()
        else:
            out = out.take(pa.array(numbers))
        name = next(name for name in reversed(out.column_names) if column_key(name) == key)
        kind = getattr(out[name].type, "value_type", out[name].type)  # a category's, if it is one
        out = out.set_column(out.column_names.index(name), name, pa.array(texts, kind))
        out = out.append_column(MARKS[0], pa.array([mark.origin or None for mark in marks]))
        out = out.append_column(MARKS[1], pa.array([mark.score for mark in marks], pa.float64()))
        parquet.write_table(out, paths[0])


def _with_its_index(table: Any) -> Any:
    """pandas keeps ids that count up only in its metadata, which would not fit more rows."""
    if not (about := table.schema.pandas_metadata):
        return table
    for i, index in enumerate(about["index_columns"]):
        if isinstance(index, dict) and (index["name"], index["start"], index["step"]) != (
            None,
            0,
            1,
        ):
            is_free = index["name"] not in (None, *table.column_names)
            field = about["index_columns"][i] = (
                str(index["name"]) if is_free else "__index_level_0__"
            )
            table = table.append_column(
                field, [range(index["start"], index["stop"], index["step"])]
            )
            kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            about["columns"].append({"name": index["name"], "field_name": field, **kinds})
    about["column_indexes"] = []  # they may call for numbers, and the new names are text
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(about)})


# Excel's 1,048,576, less room for a header and what stands above it.
MOST_ROWS = 1_048_000

Cells = dict[int, Any]  # a row's XML elements, by the number of their column


class Workbook(Document):
    """Only one sheet's cells are edited, so all the workbook's other parts stay as they are.

    New rows go beneath the last, since formulas, links and comments know a cell by its place.
    """

    encoding = "utf-8"

    def check(self, rows: int) -> None:
        if rows > MOST_ROWS:
            raise ParalabError(
                f"The output could have {rows:,} rows, and a sheet holds {MOST_ROWS:,}. "
                f"Lower -n, or save {self.column.path} as CSV."
            )

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        table, [key] = self.column.table()
        part = worksheet(table.file, self.column.sheet)._worksheet_path
        with table.file.open() as stream:
            book = ZipFile(io.BytesIO(stream.read()))
        sheet = _Sheet(book.read(part))
        for header in table.top[-1:]:
            sheet.mark(header.line, MARKS)
        for row, row_versions in self._rows(table, versions):
            for number, (origin, text, score) in enumerate(row_versions):
                line = sheet.repeat(row.record.line) if number else row.record.line
                if text is not None:
                    sheet.put(line, table.columns.index(key) + 1, text)
                sheet.mark(line, [origin] if score is None else [origin, round(score, 4)])
        with ZipFile(paths[0], "w") as out:
            for member in book.infolist():
                out.writestr(member, sheet.xml() if member.filename == part else book.read(member))


class _Sheet:
    """A worksheet's XML, with its cells by line and column."""

    def __init__(self, xml: bytes) -> None:
        from lxml import etree
        from openpyxl.utils import coordinate_to_tuple
        from openpyxl.worksheet.cell_range import CellRange

        self.root = etree.fromstring(xml, etree.XMLParser(resolve_entities=False))
        self.data = self.root.find("{*}sheetData")
        self.namespace = self.data.tag.removesuffix("sheetData")
        self.rows: dict[int, tuple[Any, Cells]] = {}
        line = 0
        for row in self.data.iterfind("{*}row"):  # one that has no place follows the one before
            line, column, cells = int(row.get("r", line + 1)), 0, {}
            for cell in row.iterfind("{*}c"):
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                cells[column] = cell
            self.rows[line] = row, cells
        filled = [(n, i) for n, (_, cells) in self.rows.items() for i in cells if len(cells[i])]
        self.height, self.width = map(max, zip(*filled, strict=True))
        self.merged: dict[int, Cells] = {}  # what a row shows of the cells above it
        for span in (
            CellRange(merge.get("ref")) for merge in self.root.iterfind(".//{*}mergeCell")
        ):
            if (cell := self.rows.get(span.min_row, (0, {}))[1].get(span.min_col)) is not None:
                for line in range(span.min_row, min(span.max_row, self.height) + 1):
                    self.merged.setdefault(line, {})[span.min_col] = cell

    def repeat(self, line: int) -> int:
        """In a copy, a formula gives way to its saved value, and a merged cell is filled."""
        shown = self.rows[line][1] | self.merged.get(line, {})
        cells = {i: deepcopy(cell) for i, cell in shown.items() if i <= self.width}
        for cell in cells.values():
            if (formula := cell.find("{*}f")) is not None:
                formula.attrib.clear()
                if cell.findtext("{*}v") or not formula.text:
                    cell.remove(formula)
        self.height += 1
        self.rows[self.height] = self._element("row"), cells
        return self.height

    def mark(self, line: int, values: Sequence[str | float]) -> None:
        for column, value in enumerate(values, start=self.width + 1):
            self.put(line, column, value)

    def put(self, line: int, column: int, value: str | float) -> None:
        """An inline string is text, even if it opens with "="."""
        cells, is_text = self.rows[line][1], isinstance(value, str)
        content = self._element("t" if is_text else "v")
        content.text = re.sub(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]", " ", str(value))
        cell = self._element("c", self._element("is", content) if is_text else content)
        cell.attrib.update(
            {"t": "inlineStr" if is_text else "n", "s": cells.get(column, {}).get("s", "0")}
        )
        cells[column] = cell

    def xml(self) -> bytes:
        from lxml import etree
        from openpyxl.utils import get_column_letter

        self.data[:] = [self.rows[line][0] for line in sorted(self.rows)]
        for line, (row, cells) in self.rows.items():
            row[:] = [cells[column] for column in sorted(cells)]
            row.set("r", str(line))
            row.attrib.pop("spans", None)
            for column, cell in cells.items():
                cell.set("r", f"{get_column_letter(column)}{line}")
        for extent in self.root.iterfind("{*}dimension"):
            extent.set("ref", f"A1:{get_column_letter(self.width + len(MARKS))}{self.height}")
        return etree.tostring(self.root, xml_declaration=True, encoding="UTF-8", standalone=True)

    def _element(self, name: str, *children: Any) -> Any:
        element = self.data.makeelement(self.namespace + name)
        element.extend(children)
        return element


_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_KINDS: dict[str, Any] = {
    **dict.fromkeys(JSON_SUFFIXES, JsonObjects),
    **dict.fromkeys(WORKBOOK_SUFFIXES, Workbook),
    ".parquet": Parquet,
}


def open_document(
    column: Column, out: Path, parallel: Sequence[tuple[Path, Path]] = (), label: str | None = None
) -> Document:
    """`parallel` has the input and the output of each file that is aligned with `column`."""
    inputs, outputs = map(list, zip((column.path, out), *parallel, strict=True))
    suffix = column.file.suffix
    if suffix == ".arrow":
        raise ParalabError(f"{column.path} is not one file. Give one; `datasets` has to_parquet.")
    if suffix in markdown.SUFFIXES:
        raise ParalabError(
            f"{column.path} is Markdown, which has no rows to add to. `paralab paraphrase` rewords "
            "a document, and `rasa data convert nlu` turns Rasa's old format into YAML."
        )
    for given, wanted in zip(inputs, outputs, strict=True):
        _require_same_kind(File(given).suffix, wanted)
    document: Document
    if column.is_rasa:
        document = Rasa(column, inputs, outputs, label)
    elif layout := column.conll_layout:
        document = Conll(column, inputs, outputs, label, layout=layout)
    else:
        kind = Lines if column.is_lines else _KINDS.get(suffix, Delimited)
        document = kind(column, inputs, outputs, label)
    if parallel and not isinstance(document, Lines):
        raise ParalabError(
            "--parallel is for files with a sentence a line. A table carries its own columns."
        )
    labels = [NONE, "intent"] if isinstance(document, Annotated) else [NONE]
    if isinstance(document, Lines | Annotated) and (label or NONE).lower() not in labels:
        raise ParalabError(f"{column.path} is no table, so --label can be {' or '.join(labels)}.")
    return document


def _require_same_kind(suffix: str, out: Path) -> None:
    wanted = out.suffix.lower()
    same = any({wanted, suffix} <= set(kin) for kin in ([suffix], JSON_SUFFIXES, rasa.SUFFIXES))
    other = wanted in (*TABLE_SUFFIXES, *rasa.SUFFIXES, *_PACKED)
    if not same and (other or suffix in WORKBOOK_SUFFIXES):
        raise ParalabError(
            f"The output has the input's format, and is not compressed, so it cannot be {out}. "
            f"End its name with {suffix or '.txt'}."
        )
