"""The one place that opens users' text files, however they were saved."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from paralab.data.files.archive import File
from paralab.errors import ParalabError

log = logging.getLogger(__name__)

_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # what "surrogateescape" makes of an invalid byte
_NOT_WESTERN = re.compile("[À-ÿ][¡-ÿ]{3}")  # what Windows-1252 makes of Russian, Greek or Chinese


def read_lines(source: File | Path | str, keep_ends: bool = False) -> Iterator[str]:
    r"""Stream the lines of a file or a pipe, blank ones too, without their ends: \n, \r\n or \r.

    It may be compressed, and in UTF-8, in UTF-16 with a byte order mark, or in Windows-1252.
    """
    file = source if isinstance(source, File) else File(Path(source))
    with file.open() as stream:
        # Peek, and never seek or read twice, so that pipes work.
        for magic, decompress in _COMPRESSIONS.items():
            if stream.peek(8).startswith(magic):
                stream = decompress(stream)
        utf16 = stream.peek(2).startswith(_UTF16_MARKS)
        encoding, errors = ("utf-16", "strict") if utf16 else ("utf-8-sig", "surrogateescape")
        try:
            with io.TextIOWrapper(stream, encoding, errors, newline="") as text:
                for line in _with_windows_fallback(text, file):
                    yield line if keep_ends else line.rstrip("\r\n")
        except UnicodeError as error:
            raise ParalabError(
                f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
            ) from error


def _with_windows_fallback(lines: Iterable[str], file: File) -> Iterator[str]:
    warned = False
    for number, line in enumerate(lines, start=1):
        if "\0" in line:
            raise ParalabError(
                f"{file} is not a text file: line {number} holds binary data. "
                "Save it as plain text in UTF-8, or a workbook as xlsx."
            )
        if not line.isascii() and _NOT_UTF8.search(line):
            line = line.encode("utf-8", "surrogateescape").decode("cp1252")
            if _NOT_WESTERN.search(line):
                raise ParalabError(
                    f"{file}, line {number} is in neither UTF-8 nor Windows-1252. Save it as UTF-8."
                )
            if not warned:
                log.warning("%s, line %d is not UTF-8; reading it as Windows-1252.", file, number)
                warned = True
        yield line.removeprefix("\ufeff")  # joined files keep their marks
