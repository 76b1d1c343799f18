"""What the readers of tables share."""

from collections.abc import Iterator

from paralab.data.builder import EMPTY, TOO_WIDE, Builder
from paralab.data.files.table import Row, Table

_VERDICTS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "yes", "y", "paraphrase", "duplicate"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "no", "n"], False),
}


def verdict(label: str) -> bool | None:
    """Whether a label says "paraphrase", or None if it says neither that nor the opposite."""
    return _VERDICTS.get(label.lower())


def usable_rows(table: Table, builder: Builder, cap: bool = True) -> Iterator[Row]:
    """The others are counted."""
    builder.dropped["lines above the header"] += table.lines_above
    for row in builder.reading(table.file, table.rows, cap):
        if row.too_wide:
            builder.drop(TOO_WIDE, table.where(row))
        elif row.is_empty:
            builder.drop(EMPTY)
        elif table.repeats_header(row):
            builder.drop("repeated headers")
        else:
            yield row
