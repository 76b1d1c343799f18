"""CSV and TSV. Cells are carried as they were written, with their quotes and line breaks."""

from collections.abc import Sequence
from pathlib import Path

from paralab.augmentation.formats.document import MARKS, Document, Versions, line_end
from paralab.data.files.formats import Record
from paralab.data.files.table import NO_DELIMITER

_FORMULA_OPENINGS = tuple("=+-@＝＋－＠")


class Delimited(Document):
    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        (table, [key]), end = self.column.table(), line_end(self.inputs[0])
        delimiter = table.delimiter.replace(
            NO_DELIMITER, "," if table.file.suffix == ".csv" else "\t"
        )
        width = len(table.columns)

        def line(record: Record, marks: Sequence[str], text: str | None = None) -> str:
            cells = [*record.as_written, *[""] * width][:width]
            # A lone column may hold the delimiter without quotes, and a stray quote must not
            # meet one that is written after it.
            if width == 1 or record.stray_quote:
                cells = [
                    *(_quoted(cell, delimiter) for cell in record.cells),
                    *cells[len(record.cells) :],
                ][:width]
            if text is not None:
                cells[table.columns.index(key)] = _quoted(_inert(text), delimiter)
            return delimiter.join([*cells, *marks]) + end

        with paths[0].open("w", encoding=self.encoding, newline="") as file:
            file.writelines(own.written for own in table.top[:-1])
            file.writelines(line(own, MARKS) for own in table.top[-1:])
            for row, own in self._rows(table, versions):
                file.writelines(line(row.record, version.marks, version.text) for version in own)
                if not own:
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
