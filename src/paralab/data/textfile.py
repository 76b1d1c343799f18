"""The one place that opens users' text files, however they were saved."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from paralab.errors import ParalabError

log = logging.getLogger(__name__)

_GZIP_MAGIC = b"\x1f\x8b"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # what "surrogateescape" makes of an invalid byte


def read_lines(path: Path | str) -> Iterator[str]:
    r"""Stream a file's lines, blank ones too, without their ends: \n, \r\n or \r."""
    with open_text(path) as lines:
        for line in lines:
            yield line.rstrip("\r\n")


@contextmanager
def open_text(path: Path | str) -> Iterator[Iterator[str]]:
    """Open a file or a pipe as lines that keep their ends, which is what `csv.reader` needs.

    It may be gzipped, and in UTF-8, in UTF-16 with a byte order mark, or in Windows-1252.
    """
    path = Path(path)
    try:
        file = path.open("rb")
    except OSError as error:
        raise ParalabError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with file:
        yield _lines(file, path)


def _lines(file: io.BufferedReader, path: Path) -> Iterator[str]:
    try:
        # Peek, and never seek or read twice, so that pipes work.
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
        utf16 = stream.peek(2).startswith(_UTF16_MARKS)
        encoding, errors = ("utf-16", "strict") if utf16 else ("utf-8-sig", "surrogateescape")
        with io.TextIOWrapper(stream, encoding, errors, newline="") as text:
            yield from _with_windows_fallback(text, path)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ParalabError(
            f"{path} is a gzip file that is cut short or damaged. Copy or download it again."
        ) from error
    except UnicodeError as error:
        raise ParalabError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        ) from error


def _with_windows_fallback(lines: Iterable[str], path: Path) -> Iterator[str]:
    warned = False
    for number, line in enumerate(lines, start=1):
        if "\0" in line:
            raise ParalabError(
                f"{path} is not a text file: line {number} holds binary data. "
                "Unpack it if it is an archive, or save it as plain text in UTF-8."
            )
        if _NOT_UTF8.search(line):
            line = line.encode("utf-8", "surrogateescape").decode("cp1252")
            if not warned:
                log.warning("%s, line %d is not UTF-8; reading it as Windows-1252.", path, number)
                warned = True
        yield line
