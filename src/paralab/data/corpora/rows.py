"""What the readers of tables share."""

import re
from collections.abc import Iterator

from paralab.data.builder import EMPTY, TOO_WIDE, Builder
from paralab.data.files.table import Row, Table

_VERDICTS = {
    **dict.fromkeys(["1", "true", "yes", "y", "paraphrase", "duplicate", "equivalent"], True),
    **dict.fromkeys(["0", "false", "no", "n", "not paraphrase", "not duplicate"], False),
    "not equivalent": False,
}


def verdict(label: str) -> bool | None:
    """Whether a label says "paraphrase", or None if it says neither that nor the opposite."""
    return _VERDICTS.get(plain_label(label))


def plain_label(label: str) -> str:
    """The same for "1" and "1.00", and for "not_duplicate" and "Not duplicate"."""
    return re.sub(r"[.,]0+(e\+0+)?$|e\+0+$", "", label.lower()).replace("_", " ")


def usable_rows(table: Table, builder: Builder, cap: bool = True) -> Iterator[Row]:
    """The others are counted."""
    above = table.top[: -1 if table.has_header else None]
    builder.dropped["lines above the header"] += sum(any(own.cells) for own in above)
    for row in builder.reading(table.file, table.rows, cap):
        if row.misfit:
            builder.drop(TOO_WIDE, table.where(row))
        elif row.is_empty:
            builder.drop(EMPTY)
        elif table.repeats_header(row):
            builder.drop("repeated headers")
        else:
            yield row
