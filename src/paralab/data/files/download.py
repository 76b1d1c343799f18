"""Fetching a publisher's file into the cache."""

import hashlib
import logging
import shutil
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit
from urllib.request import urlopen

from tqdm import tqdm

from paralab.atomic import staged
from paralab.data.files.cache import cache_dir
from paralab.errors import ParalabError

log = logging.getLogger(__name__)


def download(url: str, known_sha256: str | None = None, timeout: float = 30) -> Path:
    """The cached copy of `url`, fetched first if need be. `timeout` is in seconds of silence."""
    path = cache_dir() / "downloads" / PurePosixPath(urlsplit(url).path).name
    if not path.is_file():
        log.info("Downloading %s to %s", url, path)
        try:
            _fetch(url, path, known_sha256, timeout)
        except (OSError, HTTPException) as error:
            raise ParalabError(
                f"Cannot download {url}: {error}. Try again, or get the file another way and "
                "pass it with --raw PATH (RAW=PATH for make)."
            ) from error
    if known_sha256 and (found := sha256(path)) != known_sha256:
        # Only a warning, since publishers replace their files without notice.
        log.warning(
            "%s has SHA-256 %s, not the known %s. It may be another version; "
            "delete it to download it again.",
            path,
            found,
            known_sha256,
        )
    return path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fetch(url: str, path: Path, known_sha256: str | None, timeout: float) -> None:
    with urlopen(url, timeout=timeout) as response, staged(path) as draft:
        size, chunked = response.length, response.chunked
        if response.headers.get_content_type() == "text/html":
            raise OSError("the server sent a web page, not the file")
        with (
            draft.open("wb") as file,
            tqdm.wrapattr(file, "write", total=size, desc=path.name) as counted_file,
        ):
            shutil.copyfileobj(response, counted_file)
        # A connection that closes early looks like the end of the file, unless it is chunked.
        received = draft.stat().st_size
        if size is not None and received != size:
            raise OSError(f"the connection closed after {received:,} of {size:,} bytes")
        if size is None and not chunked and sha256(draft) != known_sha256:
            raise OSError("the server gave no size and the checksum is unknown, so it may be cut")
