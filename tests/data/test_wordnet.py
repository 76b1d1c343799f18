import os
import shutil
import socket
import subprocess
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import nltk
import pytest

from paralab.data import wordnet
from paralab.data.wordnet import load_wordnet
from paralab.errors import ParalabError


def write_wordnet(folder: Path, version: str = "0.1") -> Path:
    """A WordNet of one synset, in the real format."""
    folder.mkdir(parents=True)
    texts = dict.fromkeys(wordnet.FILES, "") | {
        "data.adj": f"  1 WordNet {version} Copyright nobody\n",
        "data.noun": "00000000 06 n 02 sofa 0 couch 0 000 | a long seat\n",
        "index.noun": "couch n 1 0 1 0 00000000\nsofa n 1 0 1 0 00000000\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o644)
    return folder


def zip_wordnet(parent: Path) -> None:
    folder = write_wordnet(parent / "wordnet")
    shutil.make_archive(str(folder), "zip", parent, "wordnet")
    shutil.rmtree(folder)


def knows_sofas() -> bool:
    [synset] = load_wordnet().synsets("sofas")
    return (synset.lemma_names(), synset.lexname()) == (["sofa", "couch"], "noun.artifact")


class FakeApt:
    """Stands in for apt-get and dpkg-deb. Downloads work from the kind of lists it is told."""

    def __init__(self) -> None:
        self.good_lists: str | None = None
        self.verbs: list[str] = []

    def __call__(self, command: list[str], cwd: Path, **_) -> subprocess.CompletedProcess:
        [verb] = {"download", "update", "-x"}.intersection(command)
        lists = "private" if f"Dir::State::Lists={cwd / 'lists'}" in command else "system"
        self.verbs.append(verb if lists == "system" else f"private {verb}")
        if verb == "-x":
            write_wordnet(cwd / command[-1] / "usr/share/wordnet")
        elif verb == "download" and lists == self.good_lists:
            (cwd / "wordnet-base_1_all.deb").touch()
        else:
            return subprocess.CompletedProcess(command, 100, "", "W: noise\nE: no such package\n")
        return subprocess.CompletedProcess(command, 0, "", "")


@pytest.fixture(autouse=True)
def apt(tmp_path, monkeypatch):
    """Put every test on a machine where no route works yet."""
    monkeypatch.setenv("PARALAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("PARALAB_WORDNET", raising=False)
    monkeypatch.delenv("WNSEARCHDIR", raising=False)
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path / "nltk_data")])
    monkeypatch.setattr(wordnet, "SYSTEM_FOLDER", tmp_path / "system")
    monkeypatch.setattr(wordnet, "NLTK_INDEX_URL", (tmp_path / "no-index.xml").as_uri())
    monkeypatch.setattr(subprocess, "run", fake := FakeApt())
    return fake


@pytest.fixture
def nltk_server(tmp_path, monkeypatch):
    served = tmp_path / "served"
    zip_wordnet(served)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as http:
        url = f"http://127.0.0.1:{http.server_port}"
        (served / "index.xml").write_text(
            f'<nltk_data><packages><package id="wordnet31" url="{url}/other.zip"/>'
            f'<package id="wordnet" url="{url}/wordnet.zip"/></packages></nltk_data>'
        )
        monkeypatch.setattr(wordnet, "NLTK_INDEX_URL", f"{url}/index.xml")
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        http.shutdown()


def test_the_cache_comes_first(tmp_path):
    write_wordnet(tmp_path / "cache/wordnet", version="1.1")
    write_wordnet(tmp_path / "system", version="2.2")
    assert load_wordnet().get_version() == "1.1"


def test_each_process_has_one_reader_of_its_own(tmp_path, monkeypatch):
    write_wordnet(tmp_path / "cache/wordnet")
    reader = load_wordnet()
    assert load_wordnet() is reader
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert load_wordnet() is not reader


@pytest.mark.parametrize("place", ["nltk_data/corpora/wordnet", "searched", "system"])
def test_an_installed_copy_is_cached_before_any_download(place, tmp_path, monkeypatch, nltk_server):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path / "searched"))
    write_wordnet(tmp_path / place, version="2.2")
    assert load_wordnet().get_version() == "2.2"
    assert (tmp_path / "cache/wordnet/data.noun").is_file()


def test_an_installed_copy_may_be_zipped(tmp_path):
    zip_wordnet(tmp_path / "nltk_data/corpora")
    assert knows_sofas()


def test_a_generous_umask_does_not_make_the_cache_unreadable(tmp_path):
    write_wordnet(tmp_path / "system")
    previous = os.umask(0o002)
    try:
        assert knows_sofas()
    finally:
        os.umask(previous)


def test_nltks_download_comes_before_debians(nltk_server, apt):
    assert knows_sofas()
    assert apt.verbs == []


def test_a_silent_server_is_soon_given_up(monkeypatch, apt):
    apt.good_lists = "system"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/index.xml"
        monkeypatch.setattr(wordnet, "NLTK_INDEX_URL", url)
        monkeypatch.setattr(wordnet, "NLTK_TIMEOUT", 0.1)
        start = time.monotonic()
        assert knows_sofas()
    assert time.monotonic() - start < 5


@pytest.mark.parametrize(
    ("good_lists", "verbs"),
    [
        ("system", ["download", "-x"]),
        ("private", ["download", "private update", "private download", "-x"]),
    ],
)
def test_debians_package_renews_lists_only_if_it_must(good_lists, verbs, apt):
    apt.good_lists = good_lists
    assert knows_sofas()
    assert apt.verbs == verbs


def test_a_damaged_copy_gives_way_to_the_next_route(tmp_path, nltk_server):
    (write_wordnet(tmp_path / "system") / "index.noun").write_text("sofa n one\n")
    assert knows_sofas()


def test_losing_a_race_to_fill_the_cache_is_no_failure(tmp_path, monkeypatch):
    def slow_route(scratch: Path) -> Path:
        write_wordnet(tmp_path / "cache/wordnet", version="1.1")
        return write_wordnet(scratch / "late", version="2.2")

    monkeypatch.setitem(wordnet.ROUTES, "installed", slow_route)
    assert load_wordnet().get_version() == "1.1"


def test_the_variable_picks_one_route(tmp_path, monkeypatch, apt):
    write_wordnet(tmp_path / "system", version="2.2")
    apt.good_lists = "system"
    monkeypatch.setenv("PARALAB_WORDNET", "debian")
    assert load_wordnet().get_version() == "0.1"


def test_the_variable_names_a_folder_that_beats_the_cache(tmp_path, monkeypatch):
    write_wordnet(tmp_path / "cache/wordnet")
    monkeypatch.setenv("PARALAB_WORDNET", str(write_wordnet(tmp_path / "mine", version="2.2")))
    assert load_wordnet().get_version() == "2.2"


def test_a_wrong_variable_is_explained(monkeypatch):
    monkeypatch.setenv("PARALAB_WORDNET", "debain")
    with pytest.raises(ParalabError, match="debain.*PARALAB_WORDNET.*installed, nltk, debian"):
        load_wordnet()


def test_a_damaged_cache_is_explained(tmp_path):
    (write_wordnet(tmp_path / "cache/wordnet") / "data.verb").unlink()
    with pytest.raises(ParalabError, match="data.verb is missing.*Delete"):
        load_wordnet()


def test_the_last_error_lists_every_route_and_the_cures(tmp_path):
    with pytest.raises(ParalabError) as caught:
        load_wordnet()
    for words in [
        "installed: no copy",
        "nltk: <urlopen error",
        "debian: apt-get failed: E: no such package",
        "apt install wordnet-base",
        "PARALAB_WORDNET",
    ]:
        assert words in str(caught.value)
    assert list((tmp_path / "cache").iterdir()) == []
