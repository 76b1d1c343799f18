"""Files and folders that appear whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def user_path(path: Path | str) -> Path:
    """A shell leaves the ~ of `--out=~/x` as it is. Path.expanduser would refuse "~notes.txt"."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a free path beside `destination`; what is made there takes its place on success.

    A file replaces a file. A folder replaces only an empty folder.
    """
    destination = destination.resolve()
    destination.parent.mkdir(parents=True, exist_ok=True)
    staging = destination.with_name(f".{destination.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield staging
        if staging.is_dir() and destination.is_dir():
            destination.rmdir()  # Windows replaces no folder, not even an empty one
        staging.replace(destination)
    finally:
        remove(staging)


def is_partial(path: Path) -> bool:
    """What `staged` leaves behind if its process is killed."""
    return bool(re.fullmatch(r"\..+\.[0-9a-f]{8}\.partial", path.name))


def is_free(path: Path) -> bool:
    """Whether a folder can be staged there: nothing is, or only an empty folder."""
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with staged(path) as staging, staging.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave an empty file in the old one's place


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
