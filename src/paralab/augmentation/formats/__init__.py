"""The kinds of file that can be augmented. Each is written back in its own format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from paralab.augmentation.formats.delimited import Delimited
from paralab.augmentation.formats.document import Document
from paralab.augmentation.formats.json_objects import JsonObjects
from paralab.augmentation.formats.lines import Lines
from paralab.augmentation.formats.parquet import Parquet
from paralab.augmentation.formats.workbook import Workbook
from paralab.data.files.columns import Column
from paralab.data.files.file import File
from paralab.data.files.table import JSON_SUFFIXES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from paralab.errors import ParalabError

_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_KINDS: dict[str, Any] = {
    **dict.fromkeys(JSON_SUFFIXES, JsonObjects),
    **dict.fromkeys(WORKBOOK_SUFFIXES, Workbook),
    ".parquet": Parquet,
}


def open_document(
    column: Column, out: Path, parallel: Sequence[tuple[Path, Path]] = ()
) -> Document:
    """`parallel` has the input and the output of each file that is aligned with `column`."""
    inputs, outputs = map(list, zip((column.path, out), *parallel, strict=True))
    if column.file.suffix == ".arrow":
        raise ParalabError(f"{column.path} is not one file. Give one; `datasets` has to_parquet.")
    for given, wanted in zip(inputs, outputs, strict=True):
        _require_same_kind(File(given).suffix, wanted)
    if column.is_lines:
        return Lines(column, inputs, outputs)
    if parallel:
        raise ParalabError(
            "--parallel is for files with a sentence a line. A table carries its own columns."
        )
    return _KINDS.get(column.file.suffix, Delimited)(column, inputs, outputs)


def _require_same_kind(suffix: str, out: Path) -> None:
    wanted = out.suffix.lower()
    same = wanted == suffix or {wanted, suffix} <= set(JSON_SUFFIXES)
    if not same and (wanted in (*TABLE_SUFFIXES, *_PACKED) or suffix in WORKBOOK_SUFFIXES):
        raise ParalabError(
            f"The output has the input's format, and is not compressed, so it cannot be {out}. "
            f"End its name with {suffix or '.txt'}."
        )
