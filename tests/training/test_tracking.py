import pytest
import wandb

from paralab.training.settings import RunSettings
from paralab.training.tracking import Experiment, wandb_mode


@pytest.fixture(autouse=True)
def logged_out(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_MODE", "WANDB_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))


def test_wandb_is_offline_without_a_login(monkeypatch):
    assert wandb_mode("auto") == "offline"
    monkeypatch.setenv("WANDB_MODE", "online")
    assert wandb_mode("auto") == "offline"


def test_a_login_puts_wandb_online_unless_the_user_says_otherwise(monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine api.wandb.ai login user password not-a-key\n")
    assert (wandb_mode("auto"), wandb_mode("offline")) == ("online", "offline")
    monkeypatch.setenv("WANDB_MODE", "disabled")
    assert wandb_mode("auto") == "disabled"


def test_a_service_out_of_reach_means_offline_and_then_nothing(monkeypatch, tmp_path, caplog):
    tried = []

    def refuse(mode, **_):
        tried.append(mode)
        raise ConnectionError

    monkeypatch.setenv("WANDB_API_KEY", "not-a-key")
    monkeypatch.setattr(wandb, "init", refuse)
    experiment = Experiment(tmp_path, "ruler", "sample", RunSettings())
    for stage in ("first", "second"):
        with experiment.stage(stage) as tracker:
            tracker.log({"train/loss": 1.0})
    assert tried == ["online", "offline"] and "now disabled" in caplog.text
