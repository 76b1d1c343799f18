"""The ways to come by WordNet's files without root."""

import io
import os
import subprocess
import zipfile
from collections.abc import Callable
from importlib.resources.abc import Traversable
from pathlib import Path
from urllib.request import urlopen
from xml.etree import ElementTree

import nltk
from nltk.downloader import Downloader

NLTK_INDEX_URL = Downloader.DEFAULT_URL
NLTK_TIMEOUT = 5.0  # seconds of silence; offline nodes drop packets rather than refuse them
COMMAND_TIMEOUT = 120.0
SYSTEM_FOLDER = Path("/usr/share/wordnet")

_PARTS = ("noun", "verb", "adj", "adv")
FILES = ["cntlist.rev", *(f for p in _PARTS for f in (f"data.{p}", f"index.{p}", f"{p}.exc"))]


def missing_files(folder: Traversable) -> list[str]:
    return [name for name in FILES if not (folder / name).is_file()]


def _find_installed(_scratch: Path) -> Traversable:
    places = [Path(str(root), "corpora", "wordnet") for root in nltk.data.path]
    if search_folder := os.environ.get("WNSEARCHDIR"):
        places.append(Path(search_folder))
    for place in [*places, SYSTEM_FOLDER]:
        if os.access(place, os.R_OK) and not missing_files(place):
            return place
        if zipfile.is_zipfile(archive := f"{place}.zip"):
            return zipfile.Path(archive, "wordnet/")
    raise FileNotFoundError(f"no copy in nltk's data folders, $WNSEARCHDIR or {SYSTEM_FOLDER}")


def _download_from_nltk(_scratch: Path) -> Traversable:
    # Not nltk.download, whose time-out is two minutes and cannot be passed in.
    with urlopen(NLTK_INDEX_URL, timeout=NLTK_TIMEOUT) as response:
        package = ElementTree.parse(response).find("packages/package[@id='wordnet']")
    if package is None:
        raise LookupError("nltk's index does not list WordNet")
    with urlopen(package.attrib["url"], timeout=NLTK_TIMEOUT) as response:
        return zipfile.Path(io.BytesIO(response.read()), "wordnet/")


def _unpack_from_debian(scratch: Path) -> Traversable:
    apt = ["apt-get", "-o", "Acquire::Retries=0", "-o", "Acquire::http::Timeout=15"]
    try:
        _run([*apt, "download", "wordnet-base"], scratch)
    except ChildProcessError:  # apt's lists may be empty or stale, and only root can renew them
        apt += _private_apt_options(scratch)
        _run([*apt, "update"], scratch, check=False)  # an unrelated source may be broken
        _run([*apt, "download", "wordnet-base"], scratch)
    [package] = scratch.glob("*.deb")
    _run(["dpkg-deb", "-x", str(package), "unpacked"], scratch)
    return scratch / "unpacked/usr/share/wordnet"


def _private_apt_options(scratch: Path) -> list[str]:
    """Options that keep `apt-get update` inside `scratch`, and away from the system's hooks."""
    lists, cache, config = scratch / "lists", scratch / "cache", scratch / "apt.conf"
    (lists / "partial").mkdir(parents=True)
    (cache / "archives/partial").mkdir(parents=True)
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    config.write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    return ["-c", str(config), "-o", f"Dir::State::Lists={lists}", "-o", f"Dir::Cache={cache}"]


def _run(command: list[str], folder: Path, check: bool = True) -> None:
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=COMMAND_TIMEOUT
    )
    if check and done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise ChildProcessError(f"{command[0]} failed: {last_line}")


# Each is lent a scratch folder, and returns a folder, perhaps inside a zip, that holds FILES.
ROUTES: dict[str, Callable[[Path], Traversable]] = {
    "installed": _find_installed,
    "nltk": _download_from_nltk,
    "debian": _unpack_from_debian,
}
