import json

import pytest

from paralab.errors import ParalabError


@pytest.fixture
def offline(monkeypatch):
    def load_selector(name, precision):
        raise ParalabError(f"Cannot load the model {name}")

    for module in ("training.report", "inference.paraphraser"):
        monkeypatch.setattr(f"paralab.{module}.load_selector", load_selector)


def test_without_its_selector_a_run_is_scored_under_fast(offline, paralab_command, tmp_path):
    flags = ["--report_preset", "best", "--report_items", 5, "--wandb.mode", "disabled"]
    result = paralab_command("train", "tfidf", "--out", tmp_path / "run", *flags)
    assert result.status == 0 and "--preset fast" in result.out
    assert json.loads((tmp_path / "run/metrics.json").read_bytes())["scores"]["preset"] == "fast"


@pytest.mark.parametrize("method", ["transformer", "translator"])
def test_a_selector_that_was_asked_for_is_tried_first(method, offline, paralab_command, tmp_path):
    flags = ["--decoding.selection.selector", "mistyped", "--wandb.mode", "disabled"]
    result = paralab_command("train", method, "--out", tmp_path / "run", *flags)
    assert "Cannot load the model mistyped" in result.err and not (tmp_path / "run").exists()
