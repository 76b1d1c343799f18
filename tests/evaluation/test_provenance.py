import json
import subprocess
from pathlib import Path

import pytest

from paralab.data.dataset import Dataset
from paralab.evaluation.provenance import FIELDS, commit, digest
from paralab.evaluation.results import training_of
from paralab.methods import get_method
from paralab.training.recipe import parse_request

read_commit = commit.__wrapped__


@pytest.fixture
def checkout(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True)

    (package := tmp_path / "paralab").mkdir()
    (package / "version.py").touch()
    git("init"), git("add", "."), git("commit", "-m", "first", "--no-gpg-sign")
    git("config", "status.branch", "true")  # which adds a line to a clean status
    return package, git("rev-parse", "HEAD").strip()


def test_changed_code_is_not_passed_off_as_its_commit(checkout):
    package, head = checkout
    (package.parent / "notes.txt").touch()
    assert read_commit(package) == head
    (package / "new.py").touch()
    assert read_commit(package) == f"{head}-dirty"


def test_an_installed_package_never_takes_the_commit_of_the_project_around_it(checkout):
    site = checkout[0].parent / ".venv"
    (package := site / "paralab").mkdir(parents=True)
    (package / "version.py").touch()
    (record := site / "paralab-0.2.0.dist-info").mkdir()
    assert read_commit(package) is None
    (record / "direct_url.json").write_text(json.dumps({"vcs_info": {"commit_id": "abc"}}))
    assert read_commit(package) == "abc"


def test_a_run_and_its_evaluation_say_what_made_them(paralab_command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    paralab_command("prepare", "sample")
    flags = ["--seed=3", "--report_judge=false", "--report_items=5", "--wandb.mode=disabled"]
    paralab_command("train", "tfidf", "--data=data/sample", "--out=run", *flags)
    flags = ["--limit=5", "--no-judge", "--preset=paper", "--decoding.precision=float32"]
    paralab_command("evaluate", "run/model", "--data=data/sample", "--out=scored", *flags)
    run, scored = (json.loads(Path(own, "metrics.json").read_text()) for own in ("run", "scored"))
    for result in (run, scored):
        assert result.keys() >= set(FIELDS) and "thread" in result["hardware"]
        assert result["commit"] == commit()
        assert result["data_hash"] == digest(Dataset.load("data/sample"))
    assert scored["number_format"] == {"pretrained": "float32"}
    assert scored["training"]["seed"] == 3 and scored["training"]["recipe"] == run["recipe"]


def test_a_result_holds_no_private_text_of_its_flags():
    logger = '[{"class_path": "x.Logger", "init_args": {"key": "secret"}}]'
    flags = ["--prompt", "secret: ", "--trainer.callbacks", logger, "--lora", "4"]
    record = parse_request("finetune", get_method("finetune").settings, flags).record
    assert record["flags"]["lora"] == 4 and "secret" not in json.dumps(record)


@pytest.mark.parametrize("content", ['{"seed": 1}', '{"seed": 1}\n{"seed": 2}'])
def test_a_users_own_metrics_beside_a_model_are_not_its_provenance(content, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "metrics.json").write_text(content)
    assert training_of(tmp_path / "model") is training_of(tmp_path) is None


def test_every_committed_result_says_what_made_it():
    files = list((Path(__file__).parents[2] / "experiments/results").rglob("*.json"))
    assert files
    for file in files:
        result = json.loads(file.read_bytes())
        assert result.keys() >= set(FIELDS), file
        assert result["commit"] and "dirty" not in result["commit"], file
