"""Fetching a publisher's file into the cache."""

import hashlib
import os
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from paralab.errors import ParalabError


def cache_dir() -> Path:
    """$PARALAB_CACHE, or else the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("PARALAB_CACHE") or user_cache_path("paralab")).expanduser()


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
