"""Public models, from a stand-in for the hub on loopback."""

import hashlib
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
import transformers
from huggingface_hub import constants

from paralab.errors import ParalabError
from paralab.models.pretrained import Pretrained

NAME, COMMIT = "someone/tiny", "a" * 40
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefgh"]


@pytest.fixture
def folder(tmp_path):
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    config = transformers.BertConfig(vocab_size=len(WORDS), hidden_size=4, **sizes)
    transformers.BertModel(config).save_pretrained(folder := tmp_path / "model")
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(WORDS)})
    tokenizer.save_pretrained(str(folder))
    return folder


@pytest.fixture
def hub(folder, monkeypatch, tmp_path):
    """Serves `folder` to an empty cache, and lists the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            file = folder / self.path.rpartition("/")[2]
            found = "/resolve/" in self.path and file.is_file()
            content = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.send_header(
                *("X-Repo-Commit", COMMIT) if found else ("X-Error-Code", "EntryNotFound")
            )
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(transformers.utils.hub.hf_api(), "endpoint", address)
        yield asked
        server.shutdown()


def load(name):
    source = Pretrained.find(name)
    return source, source.tokenizer()("a b")["input_ids"], source.model("AutoModel").state_dict()


@pytest.mark.parametrize("name", [NAME, f"{NAME}@{COMMIT}"])
def test_a_cached_model_loads_without_a_request(hub, name):
    _, _, weights = load(name)
    assert any(path.endswith("model.safetensors") for path in hub)
    hub.clear()
    source, tokens, again = load(name)
    assert (source, source.folder().name, tokens) == ((NAME, COMMIT), COMMIT, [2, 5, 6, 3])
    torch.testing.assert_close(again, weights)
    assert hub == []


def test_a_download_is_shown_and_nothing_else(hub, capsys, caplog, monkeypatch):
    monkeypatch.setenv("TQDM_POSITION", "-1")  # as on a terminal
    caplog.set_level(logging.INFO, "paralab")
    load(NAME)
    shown = capsys.readouterr().err
    assert "model.safetensors" in shown and "Loading weights" not in shown
    assert f"Downloading files of {NAME}" in caplog.text
    caplog.clear()
    load(NAME)
    assert capsys.readouterr().err == caplog.text == ""


def test_a_public_model_with_only_pickled_weights_loads_as_it_is(hub, folder, monkeypatch):
    weights, conversions = Pretrained(str(folder)).model("AutoModel").state_dict(), []
    torch.save(weights, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    monkeypatch.setattr(
        "transformers.modeling_utils.auto_conversion", lambda *a, **_: conversions.append(a)
    )
    torch.testing.assert_close(load(NAME)[2], weights)
    hub.clear()
    torch.testing.assert_close(load(NAME)[2], weights)
    assert hub == conversions == []


@pytest.mark.parametrize("kind", ["bert", "deberta-v2", "t5", "gpt2"])
def test_a_folder_without_its_tokenizer_is_refused(kind, tmp_path):
    transformers.AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(ParalabError, match="lacks its tokenizer"):
        Pretrained.find(str(tmp_path)).tokenizer()
