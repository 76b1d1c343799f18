"""English WordNet, fetched once and kept in the cache."""

import functools
import io
import logging
import os
import tempfile
import warnings
from collections.abc import Callable
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader

from paralab.atomic import staged
from paralab.data.files.download import cache_dir
from paralab.data.wordnet_routes import FILES, ROUTES, missing_files
from paralab.errors import ParalabError

log = logging.getLogger(__name__)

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
        folder = Path(choice).expanduser()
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
        if missing := missing_files(folder):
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
    with staged(destination) as draft, tempfile.TemporaryDirectory() as scratch:
        draft.mkdir()
        source = route(Path(scratch))
        for name in FILES:
            (draft / name).write_bytes((source / name).read_bytes())
            (draft / name).chmod(0o644)  # nltk refuses files that the group may write
        _Reader(draft)  # a damaged copy must not reach the cache
