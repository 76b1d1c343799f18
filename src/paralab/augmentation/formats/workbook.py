"""An xlsx workbook. Only one sheet's cells are edited, so all its other parts stay as they are.

New rows go beneath the last, since formulas, links and comments know a cell by its place.
"""

import io
import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from paralab.augmentation.formats.document import MARKS, Document, Versions
from paralab.data.files.formats import worksheet
from paralab.errors import ParalabError

# Excel's 1,048,576, less room for a header and what stands above it.
MOST_ROWS = 1_048_000

Cells = dict[int, Any]  # a row's XML elements, by the number of their column


class Workbook(Document):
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
        for row, own in self._rows(table, versions):
            for number, (origin, text, score) in enumerate(own):
                line = sheet.repeat(row.record.line) if number else row.record.line
                if text is not None:
                    sheet.put(line, table.columns.index(key) + 1, text)
                sheet.mark(line, [origin] if score is None else [origin, round(score, 4)])
        with ZipFile(paths[0], "w") as out:
            for member in book.infolist():
                out.writestr(member, sheet.xml() if member.filename == part else book.read(member))


class _Sheet:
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
        filled = [(n, i) for n, (_, own) in self.rows.items() for i in own if len(own[i])]
        self.height, self.width = map(max, zip(*filled, strict=True))
        self.merged: dict[int, Cells] = {}  # what a row shows of the cells above it
        for span in (CellRange(own.get("ref")) for own in self.root.iterfind(".//{*}mergeCell")):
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
