"""One sheet of an xlsx workbook: its values, with their types and number formats."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from paralab.augmentation.formats.document import MARKS, Grid, Versions, is_filled
from paralab.data.files.archive import File
from paralab.data.files.records import workbook_cells
from paralab.errors import ParalabError

# Excel's 1,048,576, less room for a header and what stands above it.
MOST_ROWS = 1_048_000


class Workbook(Grid):
    def check(self, rows: int) -> None:
        for written, saved in zip(self._cells(formulas=True), self._cells(), strict=True):
            for formula, cell in zip(written, saved, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise ParalabError(
                        f"{self.column.path}, cell {formula.coordinate} has a formula with no "
                        "saved value. Open the file in a spreadsheet program, and save it again."
                    )
        if rows > MOST_ROWS:
            raise ParalabError(
                f"The output could have {rows:,} rows, and a sheet holds {MOST_ROWS:,}. "
                f"Lower -n, or save {self.column.path} as CSV."
            )

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        import openpyxl

        (table, place), book = self._table(), openpyxl.Workbook(write_only=True)
        width, rows = len(table.columns), self._cells()
        title = next(cell.parent.title for row in self._cells() for cell in row if cell.value)
        sheet = book.create_sheet(title)

        def copy(cells: Sequence[Any]) -> list[Any]:
            return [*(_copy(sheet, cell) for cell in cells), *[None] * width][:width]

        try:
            for number, cells in enumerate(islice(rows, table.header_line), start=1):
                is_header = number == table.header_line
                sheet.append(
                    [*copy(cells), *MARKS] if is_header else [_copy(sheet, c) for c in cells]
                )
            filled = (cells for row, cells in zip(table.rows, rows, strict=True) if is_filled(row))
            for cells, own in zip(filled, versions, strict=True):
                for origin, text, score in own:
                    written = copy(cells)
                    if text is not None:
                        written[place] = _text(sheet, text)
                    sheet.append([*written, origin, score and round(score, 4)])
        except BaseException:
            sheet.close()  # or openpyxl complains as the process ends
            raise
        book.save(paths[0])

    def _cells(self, formulas: bool = False) -> Iterator[Any]:
        return workbook_cells(File(self.column.path), self.column.sheet, formulas)


def _copy(sheet: Any, cell: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if cell.value is None:
        return None
    copy = _text(sheet, cell.value) if cell.data_type == "s" else WriteOnlyCell(sheet, cell.value)
    copy.number_format = cell.number_format
    return copy


def _text(sheet: Any, text: str) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", text))
    cell.data_type, cell.quotePrefix = "s", True  # text, even if it opens with "="
    return cell
