import hashlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from paralab.data import corpora
from paralab.data.files.file import download
from paralab.errors import ParalabError

BODY = b"question1\tquestion2\tis_duplicate\na\tb\t1\nc\td\t1\ne\tf\t1\n"
SHA256 = hashlib.sha256(BODY).hexdigest()
OK = b"HTTP/1.1 200 OK\r\n"
WHOLE = OK + b"Content-Length: %d\r\n\r\n" % len(BODY) + BODY
UNSIZED = OK + b"\r\n" + BODY
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(BODY), BODY)


@dataclass
class Publisher:
    url: str = ""
    reply: bytes = WHOLE
    stalls: bool = False
    requests: int = 0


@pytest.fixture
def publisher(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Publisher]:
    monkeypatch.setenv("PARALAB_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    publisher, finished = Publisher(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            publisher.requests += 1
            self.wfile.write(publisher.reply)
            if publisher.stalls:
                finished.wait(10)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        publisher.url = f"http://127.0.0.1:{server.server_port}/pairs.tsv"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield publisher
        finished.set()
        server.shutdown()


@pytest.mark.parametrize("reply", [WHOLE, UNSIZED, CHUNKED], ids=["sized", "unsized", "chunked"])
def test_downloads_once_with_a_bar_on_stderr(
    publisher: Publisher, reply: bytes, tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    publisher.reply = reply
    path = download(publisher.url, SHA256)
    assert path.is_relative_to(tmp_path) and path.read_bytes() == BODY
    assert download(publisher.url, SHA256) == path and publisher.requests == 1
    out, err = capsys.readouterr()
    assert out == "" and "pairs.tsv" in err


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(WHOLE[:-6], id="cut"),
        pytest.param(UNSIZED[:-6], id="cut, unsized"),
        pytest.param(CHUNKED[:-12], id="cut, chunked"),
        pytest.param(b"HTTP/1.1 404 Not Found\r\n\r\n", id="missing"),
        pytest.param(WHOLE.replace(OK, OK + b"Content-Type: text/html\r\n"), id="sign-in page"),
        pytest.param(b"", id="hung up"),
    ],
)
def test_a_failure_names_the_cure_and_caches_nothing(
    publisher: Publisher, reply: bytes, tmp_path: Path
) -> None:
    publisher.reply = reply
    with pytest.raises(ParalabError, match="--raw"):
        download(publisher.url, SHA256)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_stalled_download_times_out(publisher: Publisher) -> None:
    publisher.reply, publisher.stalls = WHOLE[:-6], True
    with pytest.raises(ParalabError, match="timed out"):
        download(publisher.url, SHA256, timeout=0.1)


def test_another_version_of_quora_is_used_with_a_warning(
    publisher: Publisher, monkeypatch: pytest.MonkeyPatch, caplog: pytest.LogCaptureFixture
) -> None:
    monkeypatch.setattr(corpora, "QUORA_URL", publisher.url)
    assert corpora.build_quora().sources == {"pairs.tsv": SHA256}
    assert f"{SHA256}, not the known {corpora.QUORA_SHA256}" in caplog.text
