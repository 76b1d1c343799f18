import shutil

import huggingface_hub
import pytest

import paralab
from paralab.errors import ParalabError

COMMIT = "a" * 40


@pytest.fixture
def saved(paralab_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "--out run --wandb.mode disabled --report_items 2 --report_judge false"
    assert paralab_command("train", "tfidf", *flags.split()).status == 0
    return tmp_path / "run" / "model"


def test_a_saved_model_has_a_card_that_the_hub_reads_and_a_user_may_edit(saved):
    card = huggingface_hub.ModelCard.load(saved / "README.md")
    assert card.data.library_name == "paralab" and "sample (synthetic)" in card.text
    (saved / "README.md").write_text("Mine.")
    assert paralab.load(saved).retrieves


def test_load_takes_a_hub_id(saved, tmp_path, monkeypatch):
    repository = tmp_path / "cache" / "models--someone--model"
    shutil.copytree(saved, repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert paralab.load("someone/model").retrieves
    assert paralab.load(f"someone/model@{COMMIT}").retrieves
    with pytest.raises(ParalabError, match="name it hf:someone/other"):
        paralab.load("someone/other")


@pytest.mark.parametrize("name", ["runs/ruler-quora", "mine/absent", "./someone/model"])
def test_a_mistyped_path_is_not_asked_of_the_hub(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    monkeypatch.setattr("paralab.methods.download", lambda name: pytest.fail("it asked"))
    with pytest.raises(ParalabError, match="no such folder"):
        paralab.load(name)
