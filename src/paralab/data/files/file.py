"""Users' files: on disk, in an archive or online; compressed or not; in any encoding."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import chardet
from platformdirs import user_cache_path
from xopen import xopen

from paralab.errors import ParalabError
from paralab.io import user_path

STDIN = Path("/dev/stdin")
SAMPLE_BYTES = 16_000_000  # that tell the encoding
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$")
_ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX|~\$)")  # with macOS's shadows and Office's locks
# What Windows-1252 makes of UTF-8, and of Russian, Greek or Chinese.
_GARBLED = re.compile("[ÂÃ][\xa0-¿]|â€|[À-ÿ][¡-ÿ]{3}")


class File(NamedTuple):
    path: Path
    member: str | None = None  # its name in the archive at `path`
    archive: Any = None

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        """In lower case, and without the ending of any compression."""
        name = _COMPRESSED.sub("", PurePosixPath(self.member or self.path.name).name.lower())
        return re.sub(r"\.(parquet\.(gzip|snappy)|pq)$", ".parquet", name)

    @property
    def suffix(self) -> str:
        return ".arrow" if self.path.is_dir() else PurePosixPath(self.name).suffix

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Its bytes, uncompressed. They are never read twice, so that pipes work."""
        source = 0 if self.path == STDIN else self.path
        with explained(self), open(source, "rb", SAMPLE_BYTES, closefd=source != 0) as raw:
            stream: Any = xopen(
                self.archive.open(self.member) if self.member else raw, "rb", threads=0
            )
            yield stream if stream is raw else io.BufferedReader(stream, SAMPLE_BYTES)

    def encoding(self) -> str:
        with self.open() as stream:
            return _encoding(stream.peek())


def read_lines(source: File | Path | str, keep_ends: bool = False) -> Iterator[str]:
    r"""Stream the lines of a file or a pipe, blank ones too. They end in \n, \r\n or \r."""
    file = source if isinstance(source, File) else File(Path(source))
    with file.open() as stream:
        encoding = _encoding(stream.peek())
        for number, line in enumerate(io.TextIOWrapper(stream, encoding, newline=""), start=1):
            if "\0" in line or (encoding == "cp1252" and _GARBLED.search(line)):
                raise UnicodeError(f"see line {number}")
            line = line.removeprefix("\ufeff")  # joined files keep their marks
            yield line if keep_ends else line.rstrip("\r\n")


def _encoding(sample: bytes) -> str:
    options: Any = {"include_encodings": ENCODINGS, "no_match_encoding": None}
    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, compat_names=False, **options)
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")


def find(raw: Path, wanted: str, *patterns: str) -> list[File]:
    """The files in `raw` whose names fit the first of the `patterns` that any fits.

    A single file is taken whatever its name. `wanted` names the files in an error.
    """
    if not raw.exists():
        raise ParalabError(f"{raw} is not a file or folder. Give --raw the path of {wanted}.")
    if not raw.is_dir() and not _ARCHIVE.search(raw.name):
        return [File(raw)]
    for files in _contents(raw):
        for pattern in patterns:
            if found := [file for file in files if re.fullmatch(pattern, file.name)]:
                # A file and its compressed copy are one.
                return list({(Path(f.member or f.path).parent, f.name): f for f in found}.values())
    raise ParalabError(f"{raw} does not hold {wanted}. Give --raw its path, packed or not.")


def _contents(raw: Path) -> Iterator[list[File]]:
    """The files outside archives first, and then each archive's, since listing one can be slow."""
    import fsspec

    shown = (p for p in raw.rglob("*") if not _HIDDEN.search(p.relative_to(raw).as_posix()))
    paths = sorted(filter(Path.is_file, shown)) if raw.is_dir() else [raw]
    yield [File(path) for path in paths if not _ARCHIVE.search(path.name)]
    for path in filter(lambda path: _ARCHIVE.search(path.name), paths):
        with explained(path):
            stream, is_zip = xopen(path, "rb", threads=0), path.suffix.lower() == ".zip"
            archive = fsspec.filesystem(
                "zip" if is_zip else "tar", fo=stream, skip_instance_cache=True
            )
            stream.seek(0, io.SEEK_END)  # where gzip has its checksum
        yield [File(path, name, archive) for name in archive.find("") if not _HIDDEN.search(name)]


@contextmanager
def explained(file: object) -> Iterator[None]:
    """Whatever a library finds wrong with a file, as a message that names the file."""
    try:
        yield
    except ParalabError:
        raise
    except UnicodeError as error:
        raise ParalabError(
            f"{file} is not a text file in UTF-8, UTF-16 or Windows-1252 alone: {error}. Save "
            "it as UTF-8, or a workbook as xlsx."
        ) from error
    except Exception as error:  # the readers of zip, tar, xz, xlsx and Arrow share no class
        cause = getattr(error, "strerror", None) or f"it is cut short, damaged or locked ({error})"
        raise ParalabError(f"Cannot read {file}: {cause}. Check it, or copy it again.") from error


def cache_dir() -> Path:
    """$PARALAB_CACHE, or else the user's cache folder. It may not exist yet."""
    return user_path(os.environ.get("PARALAB_CACHE") or user_cache_path("paralab"))


def download(url: str, known_sha256: str | None = None, timeout: float = 30) -> Path:
    """The cached copy of `url`, fetched first if need be. `timeout` is in seconds of silence."""
    import pooch

    def require_a_file(response: Any, **_: Any) -> None:
        if response.status_code == 200 and "html" in response.headers.get("Content-Type", ""):
            raise OSError("the server sent a web page, not the file")
        sized = {"content-length", "transfer-encoding"} & set(map(str.lower, response.headers))
        if response.status_code == 200 and not (sized or known_sha256):
            raise OSError("the server gave no size, so the file could come cut short")

    fetch = pooch.HTTPDownloader(True, 1 << 16, timeout=timeout, hooks={"response": require_a_file})
    try:
        name, folder = url.rpartition("/")[2], cache_dir() / "downloads"
        return Path(pooch.retrieve(url, known_sha256, name, folder, downloader=fetch))
    except (OSError, ValueError) as error:
        raise ParalabError(
            f"Cannot download {url}: {error}. Try again, or get the file another way and "
            "pass it with --raw PATH (RAW=PATH for make)."
        ) from error


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
