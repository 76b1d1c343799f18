import logging

import pytest
import torch

from paralab.models import devices


@pytest.fixture
def warnings_of(monkeypatch, caplog):
    """On a machine where torch can use no GPU."""

    def warnings_of(cuda, gpus, hidden=False, accelerator="auto"):
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus if cuda else 0)
        monkeypatch.setattr("shutil.which", lambda name: name if gpus else None)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "" if hidden else "0")
        assert {devices.best_device(accelerator).type for _ in range(2)} == {"cpu"}
        return [record.message for record in caplog.records if record.levelno == logging.WARNING]

    devices._warn_of_an_idle_gpu.cache_clear()
    return warnings_of


@pytest.mark.parametrize("cuda", ["13.0", None])
def test_a_gpu_that_torch_cannot_use_is_named_once(cuda, warnings_of):
    [warning] = warnings_of(cuda, gpus=1)
    assert f"torch {torch.__version__} cannot use a GPU" in warning


@pytest.mark.parametrize("cuda", ["13.0", None])
@pytest.mark.parametrize("how", [{"gpus": 0}, {"hidden": True}, {"accelerator": "cpu"}])
def test_a_cpu_that_is_meant_gets_no_warning(cuda, how, warnings_of):
    assert warnings_of(cuda, **{"gpus": 1} | how) == []


def test_attention_does_not_use_cudnn():
    assert not torch.backends.cuda.cudnn_sdp_enabled()
