"""The kinds of file that can be augmented. Each is written back in its own format."""

from collections.abc import Sequence
from pathlib import Path

from paralab.augmentation.formats.delimited import Delimited
from paralab.augmentation.formats.document import Document
from paralab.augmentation.formats.json_lines import JsonLines
from paralab.augmentation.formats.lines import Lines
from paralab.augmentation.formats.workbook import Workbook
from paralab.data.files.archive import File
from paralab.data.files.table import JSON_SUFFIXES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES
from paralab.data.files.texts import Column
from paralab.errors import ParalabError

_PACKED = (".gz", ".bz2", ".xz", ".zip")


def open_document(
    column: Column, out: Path, parallel: Sequence[tuple[Path, Path]] = ()
) -> Document:
    """`parallel` has the input and the output of each file that is aligned with `column`."""
    inputs, outputs = map(list, zip((column.path, out), *parallel, strict=True))
    for given, wanted in zip(inputs, outputs, strict=True):
        _require_same_kind(File(given).suffix, wanted)
    suffix = File(column.path).suffix
    if suffix not in TABLE_SUFFIXES and column.name is None:
        return Lines(column, inputs, outputs)
    if parallel:
        raise ParalabError(
            "--parallel is for files with a sentence a line. A table carries its own columns."
        )
    if suffix in WORKBOOK_SUFFIXES:
        return Workbook(column, inputs, outputs)
    return (JsonLines if suffix in JSON_SUFFIXES else Delimited)(column, inputs, outputs)


def _require_same_kind(suffix: str, out: Path) -> None:
    wanted, fitting = out.suffix.lower(), ".xlsx" if suffix in WORKBOOK_SUFFIXES else suffix
    same = wanted == fitting or {wanted, fitting} <= set(JSON_SUFFIXES)
    if not same and (wanted in (*TABLE_SUFFIXES, *_PACKED) or fitting == ".xlsx"):
        raise ParalabError(
            f"The output has the input's format, and is not compressed, so it cannot be {out}. "
            f"End its name with {fitting or '.txt'}."
        )
