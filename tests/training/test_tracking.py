"""What reaches W&B, as seen by a stand-in for its server."""

import gzip
import json
import os
import re
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import wandb
from click.testing import CliRunner
from wandb.cli.cli import cli
from wandb_workspaces.workspaces import Workspace

from paralab.augment.nmt import NMT, NmtSettings
from paralab.data.bitext import Bitext
from paralab.data.dataset import Dataset
from paralab.data.prepare import is_public, prepare
from paralab.training.recipe import parse_request
from paralab.training.run import Run
from paralab.training.settings import RunSettings
from paralab.training.tracking import Experiment

SECRET, QUORA = "Zorblax", "quora_duplicate_questions.tsv"
PAIRS = [[f"Is {SECRET} {n} late?", f"Is {SECRET} {n} overdue?"] for n in range(30)]
MINE = Dataset("custom", False, PAIRS[4:], PAIRS[:2], PAIRS[2:4])


class StandIn(BaseHTTPRequestHandler):
    """Keeps each request, and gives all the answers that a run needs at once."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
        self.server.received.append(f"{self.path} {body.decode(errors='replace')}")
        asked = json.loads(body).get("variables") or {} if self.path == "/graphql" else {}
        project = {"name": "p", "entity": {"name": "me"}}
        data = {
            "viewer": {"id": "1", "entity": "me", "username": "me"},
            "upsertBucket": {"bucket": {"id": "1", "name": asked.get("name"), "project": project}},
            "createRunFiles": {
                "uploadHeaders": [],
                "files": [
                    {"name": name, "uploadUrl": f"{self.server.url}/{name}"}
                    for name in asked.get("files", [])
                ],
            },
        }
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass


def wandb_command(line):
    """As in a process of its own: wandb reads its settings once."""
    wandb.teardown()
    assert CliRunner().invoke(cli, line).exit_code == 0
    wandb.teardown()


@pytest.fixture
def logged_out(monkeypatch, tmp_path):
    wandb.teardown()
    for name in [name for name in os.environ if name.startswith("WANDB")]:
        monkeypatch.delenv(name)
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.chdir(tmp_path)
    yield
    wandb.teardown()


@pytest.fixture
def received(logged_out):
    """The requests of a user who is logged in."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.url, server.received = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        wandb_command(f"login --host {server.url} --no-verify {'0' * 40}")
        server.received.clear()
        yield server.received
        wandb.teardown()
        server.shutdown()


@pytest.fixture
def train(paralab_command, monkeypatch):
    """Gives all that a run leaves for `wandb sync`."""

    def train(*flags, data="mine", out="run"):
        if not Path(data).exists():
            MINE.save(data)
        command = ["train", "tfidf", "--data", data, "--out", out, "--report_protocol=hrq", *flags]
        monkeypatch.setattr("sys.argv", ["paralab", *command])
        status, _, err = paralab_command(*command)
        assert status == 0 and not re.search("W&B (cannot|has failed)", err), err
        wandb.teardown()
        return contents(out, "offline-run-*")

    return train


def contents(run, pattern):
    paths = [path for path in Path(run).glob(f"wandb/{pattern}/**/*") if path.is_file()]
    return "".join(path.read_text("latin-1") for path in paths)


def test_nothing_is_sent_after_wandb_offline(received, train, paralab_command):
    wandb_command("offline")
    assert SECRET in train("--wandb.log_text=true")
    assert "W&B is offline" in paralab_command("dashboard").err
    assert received == []

    wandb_command("online")
    assert not train(out="control") and "ibleu" in str(received)


def test_nothing_is_sent_or_kept_after_wandb_disabled(received, train, paralab_command):
    wandb_command("disabled")
    train()
    assert "W&B is disabled" in paralab_command("dashboard").err
    assert received == [] and not Path("run/wandb").exists()


@pytest.mark.parametrize(("variable", "flag"), [("dryrun", "auto"), ("online", "offline")])
def test_the_variable_and_the_flag_hold_a_run_back(variable, flag, received, train, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", variable)
    assert "ibleu" in train(f"--wandb.mode={flag}") and received == []


def test_without_a_login_a_run_is_offline_and_keeps_no_text(logged_out, train, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "online")
    Path("quora.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS))
    kept = train(data="quora.tsv")
    assert "ibleu" in kept and SECRET not in kept


def test_a_model_that_is_asked_for_is_logged_without_the_tables(logged_out, train):
    kept = train("--wandb.log_model=true")
    assert "tfidf-run" in kept and "tables/samples" not in kept


def test_a_users_corpus_sends_its_scores_and_no_text(received, train, monkeypatch):
    monkeypatch.setenv("WANDB_PROJECT", "from-the-variable")
    monkeypatch.setenv("WANDB_CONSOLE", "wrap")
    monkeypatch.setenv("WANDB_SAVE_CODE", "true")
    git = "git init -q && touch notes && git add notes && git -c user.name=a -c user.email=b commit"
    subprocess.run(f"{git} -qm c && echo {SECRET} > notes", shell=True, check=True)
    train()
    sent = str(received)
    assert "ibleu" in sent and "from-the-variable" in sent
    assert SECRET not in sent + contents("run", "run-*") and "createArtifact" not in sent


@pytest.mark.parametrize("asked", [False, True])
def test_words_in_settings_and_on_the_command_line_are_text(asked, logged_out, monkeypatch):
    flags = ["--data=mine", f"--rewording.keep=[{SECRET}]", *["--wandb.log_text=true"] * asked]
    monkeypatch.setattr("sys.argv", ["paralab", NMT, *flags])
    with Run.open(parse_request(NMT, NmtSettings, flags), NMT, Bitext("b", "b", [])) as run:
        run.finish([], {})
    wandb.teardown()
    assert (SECRET in contents(run.path, "offline-run-*")) == asked
    assert SECRET not in str(run.path)


def test_the_sample_is_public_until_a_users_test_set_joins_it(tmp_path):
    files = [tmp_path / "sources.txt", tmp_path / "references.txt"]
    for path, lines in zip(files, zip(*PAIRS, strict=True), strict=True):
        path.write_text("\n".join(lines))
    assert is_public(prepare("sample", out=tmp_path / "plain"))
    assert not is_public(prepare("sample", out=tmp_path / "mixed", test=files))


@pytest.mark.parametrize(
    ("name", "files", "flags", "logs_text"),
    [
        ("quora", [QUORA], [], True),
        ("wikianswers-separator-pairs", ["data_paralex.zip"], [], True),
        ("mscoco", ["annotations_trainval2017.zip"], [], True),
        ("quora", [QUORA], ["--wandb.log_text=false"], False),
        ("quora", ["tickets.csv"], [], False),
        ("mscoco", ["captions_train2017.json"], [], False),
        ("wikianswers", ["part-00000"], [], False),
        ("quora-given-test", [QUORA, f"test: {QUORA}"], [], False),
        ("quora", [], [], False),
        ("quora", ["questions.csv"], [], False),
        ("custom", ["part-00000.csv"], [], False),
    ],
)
def test_only_a_published_corpus_logs_text_unasked(name, files, flags, logs_text, tmp_path):
    dataset = replace(MINE, name=name, sources=dict.fromkeys(files, ""))
    dataset.save(folder := tmp_path / "quora")
    for data, expected in [(dataset, logs_text), (Bitext("quora", "quora", []), False)]:
        paths = [f"--data={folder}", f"--out={tmp_path / type(data).__name__}"]
        request = parse_request("copy", RunSettings, [*paths, "--wandb.mode=disabled", *flags])
        with Run.open(request, "copy", data) as run:
            assert run.experiment.log_text == expected


def test_a_users_pairs_make_a_published_corpus_private(tmp_path):
    public = replace(MINE, name="quora", sources={QUORA: ""})
    for pairs, expected in [(public, True), (MINE, False)]:
        flags = [f"--out={tmp_path / pairs.name}", "--wandb.mode=disabled"]
        request = parse_request("copy", RunSettings, flags)
        with Run.open(request, "copy", public, pairs_from=pairs) as run:
            assert run.experiment.log_text == expected


@pytest.mark.parametrize("split", ["valid", "test"])
def test_a_users_held_out_files_make_the_sample_private(split):
    assert not parse_request(NMT, NmtSettings, []).names_files
    assert parse_request(NMT, NmtSettings, [f"--{split}=mine"]).names_files


def test_a_service_out_of_reach_means_offline_and_then_nothing(received, monkeypatch, tmp_path):
    tried = []

    def refuse(mode, **_):
        tried.append(mode)
        raise ConnectionError

    monkeypatch.setattr(wandb, "init", refuse)
    experiment = Experiment(tmp_path, "ruler", "sample", RunSettings(), public=True)
    for stage in ("first", "second"):
        with experiment.stage(stage) as loggers:
            assert loggers == []
    assert tried == [None, "offline"]


def test_the_dashboard_is_saved_by_one_command(received, paralab_command, monkeypatch):
    def save(view):
        assert "train/cache_hit_rate" in view._to_model().model_dump_json()
        return SimpleNamespace(url=f"{view.entity}/{view.project}")

    monkeypatch.setattr(Workspace, "save", save)
    monkeypatch.setenv("WANDB_ENTITY", "team")
    assert paralab_command("dashboard").out == "team/paralab\n"
    assert paralab_command("dashboard", "--entity", "lab", "--project", "p").out == "lab/p\n"


def test_the_dashboard_asks_for_a_login(logged_out, paralab_command):
    assert "wandb login" in paralab_command("dashboard").err
