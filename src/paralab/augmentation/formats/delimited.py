"""CSV and TSV. Cells are carried as they were written, with their quotes and line breaks."""

import codecs
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path

from paralab.augmentation.formats.document import MARKS, Grid, Versions, is_filled
from paralab.data.files.delimited import (
    MOST_LINES_IN_A_ROW,
    NO_DELIMITER,
    Quoting,
    as_written,
    split,
)
from paralab.data.files.table import Table
from paralab.data.files.textfile import read_lines
from paralab.errors import ParalabError

_FORMULA_OPENINGS = tuple("=+-@＝＋－＠")
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Delimited(Grid):
    def check(self, rows: int) -> None:
        table, _ = self._table()
        lines = read_lines(table.file, keep_ends=True)
        header = "".join(list(islice(lines, table.header_line))[-1:])
        if _is_open(header, table):
            raise ParalabError(
                f"{table.file}, line {table.header_line}: a name in the header runs over its "
                "line. Take the line break out of it."
            )
        for (line, text), (_, after) in pairwise(chain(_rows(table, lines), [(0, "")])):
            # Between tabs a lone quote is plain text, unless the next row is not one.
            fits = table.delimiter == "\t" and (not after or after.count("\t") >= text.count("\t"))
            if not fits and _is_open(text, table):
                raise ParalabError(
                    f"{table.file}, line {line}: a quote is not closed within "
                    f"{MOST_LINES_IN_A_ROW} lines. Close it, or save the file as xlsx."
                )

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        table, place = self._table()
        delimiter = table.delimiter
        if delimiter == NO_DELIMITER:
            delimiter = "," if table.file.suffix == ".csv" else "\t"
        lines = read_lines(table.file, keep_ends=True)
        first = next(lines)
        end, lines = first[len(first.rstrip("\r\n")) :] or "\n", chain([first], lines)
        with paths[0].open("w", encoding=_encoding(table), newline="") as file:
            if above := list(islice(lines, table.header_line)):
                header = delimiter.join([*_cells(above.pop(), table, delimiter), *MARKS])
                file.writelines([*above, header, end])
            for (_, text), own in zip(_rows(table, lines), versions, strict=True):
                for version in own:
                    cells = _cells(text, table, delimiter)
                    if version.text is not None:
                        cells[place] = _quoted(_inert(version.text), delimiter)
                    file.write(delimiter.join([*cells, *version.marks]) + end)


def _rows(table: Table, lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Each row's first line, and its text, which runs up to the next row."""
    for row, after in pairwise(chain(table.rows, [None])):
        assert row
        text = "".join(islice(lines, after and after.line - row.line))
        if is_filled(row):
            yield row.line, text


def _is_open(text: str, table: Table) -> bool:
    return split(text.rstrip("\r\n"), table.delimiter)[1] is Quoting.OPEN


def _cells(text: str, table: Table, delimiter: str) -> list[str]:
    text, width = text.rstrip("\r\n"), len(table.columns)
    if table.delimiter == NO_DELIMITER:  # a lone column may hold the delimiter without quotes
        return [_quoted(split(text, NO_DELIMITER)[0][0], delimiter)]
    return [*as_written(text, delimiter, width), *[""] * width][:width]


def _inert(text: str) -> str:
    """A spreadsheet takes what follows an apostrophe as text."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_OPENINGS) else text


def _quoted(text: str, delimiter: str) -> str:
    # Many readers of TSV know no quoting, and the others heed only a quote that opens a cell.
    has_quote = text.lstrip().startswith('"') if delimiter == "\t" else '"' in text
    if has_quote or any(character in text for character in (delimiter, "\r", "\n")):
        return '"' + text.replace('"', '""') + '"'
    return text


def _encoding(table: Table) -> str:
    """Excel needs the mark that it wrote."""
    with table.file.open() as stream:
        return "utf-8-sig" if stream.peek(3).startswith(_BYTE_ORDER_MARKS) else "utf-8"
