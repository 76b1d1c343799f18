"""Files in folders and archives. Archives are read in place, so nothing is ever unpacked."""

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from paralab.errors import ParalabError

STDIN = Path("/dev/stdin")
_COMPRESSED = re.compile(r"\.(gz|bz2|xz)$")
_ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, BadGzipFile, zipfile.BadZipFile, tarfile.TarError)


class File(NamedTuple):
    path: Path
    member: str | None = None  # its name in the archive at `path`

    def __str__(self) -> str:
        return f"{self.member} in {self.path}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        """In lower case, and without the ending of any compression."""
        return _COMPRESSED.sub("", PurePosixPath(self.member or self.path.name).name.lower())

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Its bytes, as a stream that can `peek`."""
        with _explained(self.path):
            if self.member is None:
                # Standard input may be a socket, which cannot be opened by its name.
                is_socket = self.path == STDIN and self.path.is_socket()
                with open(0 if is_socket else self.path, "rb", closefd=not is_socket) as file:
                    yield file
            elif self.path.suffix.lower() == ".zip":
                with zipfile.ZipFile(self.path) as zipped, zipped.open(self.member) as member:
                    yield member
            else:
                with tarfile.open(self.path) as tar:
                    yield tar.extractfile(next(m for m in tar if m.name == self.member))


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
    """The loose files first, and then each archive's, since listing one can be slow."""
    paths = [raw]
    if raw.is_dir():
        paths = sorted(p for p in raw.rglob("*") if p.is_file() and _shown(p.relative_to(raw)))
    yield [File(path) for path in paths if not _ARCHIVE.search(path.name)]
    for path in paths:
        if _ARCHIVE.search(path.name):
            yield [File(path, name) for name in sorted(_members(path)) if _shown(Path(name))]


def _members(path: Path) -> list[str]:
    with _explained(path):
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                if any(member.flag_bits & 1 for member in zipped.infolist()):
                    raise ParalabError(f"{path} has a password. Unpack it, and give the folder.")
                return [member.filename for member in zipped.infolist() if not member.is_dir()]
        with tarfile.open(path) as tar:
            names = [member.name for member in tar if member.isfile()]
            while tar.fileobj.read(1 << 20):  # the checksum is at the very end
                pass
            return names


def _shown(path: Path) -> bool:
    """Not a hidden file, one of macOS's shadows, or Office's lock."""
    return not any(re.match(r"\.[^.]|__MACOSX|~\$", part) for part in path.parts)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ParalabError(
            f"{path} is cut short or damaged. Delete it, and copy or download it again."
        ) from error
    except (OSError, NotImplementedError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ParalabError(f"Cannot read {path}: {cause}. Check the path.") from error
