"""English WordNet, fetched once and kept in the cache.

The routes to a copy are tried in turn: one that is installed, nltk's download, Debian's package.
"""

import functools
import io
import logging
import os
import subprocess
import tempfile
import warnings
import zipfile
from collections.abc import Callable
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any
from urllib.request import urlopen
from xml.etree import ElementTree

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.downloader import Downloader

from paralab.data.files.file import cache_dir
from paralab.errors import ParalabError
from paralab.io import staged, user_path

log = logging.getLogger(__name__)

NLTK_INDEX_URL = Downloader.DEFAULT_URL
NLTK_TIMEOUT = 5.0  # seconds of silence; offline nodes drop packets rather than refuse them
COMMAND_TIMEOUT = 120.0
SYSTEM_FOLDER = Path("/usr/share/wordnet")

_PARTS = ("noun", "verb", "adj", "adv")
FILES = ["cntlist.rev", *(f for p in _PARTS for f in (f"data.{p}", f"index.{p}", f"{p}.exc"))]


# WordNet's 45 lexicographer files, in the order of their numbers.
_LEXNAMES = """
    adj.all adj.pert adv.all noun.Tops noun.act noun.animal noun.artifact noun.attribute noun.body
    noun.cognition noun.communication noun.event noun.feeling noun.food noun.group noun.location
    noun.motive noun.object noun.person noun.phenomenon noun.plant noun.possession noun.process
    noun.quantity noun.relation noun.shape noun.state noun.substance noun.time verb.body
    verb.change verb.cognition verb.communication verb.competition verb.consumption verb.contact
    verb.creation verb.emotion verb.motion verb.perception verb.possession verb.social
    verb.stative verb.weather adj.ppl
"""

_CURES = """Any one of these cures it:
  - install it, with `apt install wordnet-base` or `python -m nltk.downloader wordnet`;
  - copy the folder that holds data.noun from another machine, and name it in PARALAB_WORDNET;
  - if PARALAB_WORDNET names one route, unset it so that all are tried;
  - if the cache cannot be written, name another folder in PARALAB_CACHE."""


def load_wordnet() -> WordNetCorpusReader:
    """nltk's reader. $PARALAB_WORDNET may name a folder to read, or the only route to try."""
    # A reader for each process: after a fork, shared file offsets would garble look-ups.
    return _load(os.environ.get("PARALAB_WORDNET", ""), cache_dir() / "wordnet", os.getpid())


def lemma(word: str) -> str:
    """The word without its number or tense."""
    wordnet = load_wordnet()
    return wordnet.morphy(word, "v") or wordnet.morphy(word, "n") or word


@functools.cache
def _load(choice: str, cached: Path, _process: int) -> WordNetCorpusReader:
    if choice and choice not in ROUTES:
        folder = user_path(choice)
        cure = f"Set PARALAB_WORDNET to a WordNet folder, or to one of: {', '.join(ROUTES)}."
    else:
        folder, cure = cached, "Delete that folder, and it will be fetched again."
        if not _is_filled(cached):
            _fetch([choice] if choice else list(ROUTES), cached)
    try:
        return _Reader(folder)
    except Exception as error:  # nltk's parser fails in many ways on a damaged file
        raise ParalabError(f"WordNet cannot be read from {folder} ({error}). {cure}") from error


class _Reader(WordNetCorpusReader):
    """nltk's reader, made to do without `lexnames` and `index.sense`, which Debian leaves out."""

    def __init__(self, folder: Path) -> None:
        if missing := _missing_files(folder):
            raise FileNotFoundError(f"{missing[0]} is missing")
        root = str(folder.resolve())
        if root not in nltk.data.path:
            nltk.data.path.append(root)  # nltk opens only what lies under this list's folders
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual functions")
            super().__init__(root, omw_reader=None)
        if self.get_version() is None:
            raise ValueError("data.adj names no WordNet version")

    def open(self, file: str) -> Any:
        if file == "lexnames":
            names = _LEXNAMES.split()
            return io.StringIO("".join(f"{n} {name} -\n" for n, name in enumerate(names)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        """Only other languages need the mapping between versions."""


def _missing_files(folder: Traversable) -> list[str]:
    return [name for name in FILES if not (folder / name).is_file()]


def _is_filled(folder: Path) -> bool:
    return any(folder.glob("*"))


def _fetch(routes: list[str], destination: Path) -> None:
    failures = ""
    for route in routes:
        log.info("Looking for WordNet (%s)", route)
        try:
            _install(ROUTES[route], destination)
        except Exception as error:  # whatever stops one route, the next deserves its turn
            failures += f"  - {route}: {error}\n"
        if _is_filled(destination):  # by this route, or by a process that was quicker
            log.info("WordNet is now in %s", destination)
            return
    raise ParalabError(f"WordNet is needed but not in {destination}. Tried:\n{failures}{_CURES}")


def _install(route: Callable[[Path], Traversable], destination: Path) -> None:
    with staged(destination) as staging, tempfile.TemporaryDirectory() as scratch:
        staging.mkdir()
        source = route(Path(scratch))
        for name in FILES:
            (staging / name).write_bytes((source / name).read_bytes())
            (staging / name).chmod(0o644)  # nltk refuses files that the group may write
        _Reader(staging)  # a damaged copy must not reach the cache


def _find_installed(_scratch: Path) -> Traversable:
    places = [Path(str(root), "corpora", "wordnet") for root in nltk.data.path]
    if search_folder := os.environ.get("WNSEARCHDIR"):
        places.append(Path(search_folder))
    for place in [*places, SYSTEM_FOLDER]:
        if os.access(place, os.R_OK) and not _missing_files(place):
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
