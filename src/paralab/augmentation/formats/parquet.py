"""Parquet, with the types of its columns."""

from collections.abc import Sequence
from pathlib import Path

from paralab.augmentation.formats.document import MARKS, Document, Version, Versions
from paralab.data.files.header import column_key


class Parquet(Document):
    encoding = "utf-8"

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        table, [key] = self.column.table()
        rows = [
            (row.record.line - 1, row.cells[key] if version.text is None else version.text, version)
            for row, own in self._rows(table, versions)
            for version in own or [Version(0)]
        ]
        numbers, texts, marks = zip(*rows, strict=True)
        with table.file.open() as stream:
            out = parquet.read_table(stream).take(pa.array(numbers))
        name = next(name for name in reversed(out.column_names) if column_key(name) == key)
        kind = getattr(out[name].type, "value_type", out[name].type)  # a category's, if it is one
        out = out.set_column(out.column_names.index(name), name, pa.array(texts, kind))
        out = out.append_column(MARKS[0], pa.array([own.origin or None for own in marks]))
        out = out.append_column(MARKS[1], pa.array([own.score for own in marks], pa.float64()))
        parquet.write_table(out, paths[0])
