"""Parquet, with the types of its columns."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
            out = _with_its_index(parquet.read_table(stream))
        if any(map(pa.types.is_string_view, out.schema.types)):  # Arrow cannot `take` from those
            out = pa.concat_tables(out.slice(number, 1) for number in numbers).combine_chunks()
        else:
            out = out.take(pa.array(numbers))
        name = next(name for name in reversed(out.column_names) if column_key(name) == key)
        kind = getattr(out[name].type, "value_type", out[name].type)  # a category's, if it is one
        out = out.set_column(out.column_names.index(name), name, pa.array(texts, kind))
        out = out.append_column(MARKS[0], pa.array([own.origin or None for own in marks]))
        out = out.append_column(MARKS[1], pa.array([own.score for own in marks], pa.float64()))
        parquet.write_table(out, paths[0])


def _with_its_index(table: Any) -> Any:
    """pandas keeps ids that count up only in its metadata, which would not fit more rows."""
    if not (about := table.schema.pandas_metadata):
        return table
    for i, own in enumerate(about["index_columns"]):
        if isinstance(own, dict) and (own["name"], own["start"], own["step"]) != (None, 0, 1):
            is_free = own["name"] not in (None, *table.column_names)
            field = about["index_columns"][i] = str(own["name"]) if is_free else "__index_level_0__"
            table = table.append_column(field, [range(own["start"], own["stop"], own["step"])])
            kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            about["columns"].append({"name": own["name"], "field_name": field, **kinds})
    about["column_indexes"] = []  # they may call for numbers, and the new names are text
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(about)})
