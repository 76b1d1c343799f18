import os
import socket
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment

from paralab.errors import ParalabError
from paralab.training import distributed
from paralab.training.settings import TrainerSettings

JOB = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_JOB_NAME": "train"}
BATCH = JOB | {"SLURM_PROCID": "0", "ENVIRONMENT": "BATCH"}
SALLOC = JOB | {"SLURM_JOB_NAME": "interactive"}
STEP = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "2"}
PTY = {"SLURM_PTY_PORT": "1"}


@pytest.fixture
def launch(monkeypatch):
    def launch(variables, terminal=False):
        monkeypatch.setattr(os, "environ", dict(variables))
        monkeypatch.setattr(os, "isatty", lambda _: terminal)

    return launch


@pytest.mark.parametrize(
    "variables",
    [JOB | STEP, BATCH | STEP, SALLOC | STEP, SALLOC | PTY | STEP, JOB | {"SLURM_PROCID": "0"}],
)
def test_the_tasks_of_srun_are_one_training(variables, launch):
    launch(variables)
    assert isinstance(distributed.cluster_plugins()[0], SLURMEnvironment)
    distributed.require_launch_to_fit(TrainerSettings("cpu", devices=2))
    with pytest.raises(ParalabError, match="2 processes were launched"):
        distributed.require_launch_to_fit(TrainerSettings("cpu"))


@pytest.mark.parametrize(
    "variables", [{}, BATCH, JOB, SALLOC, SALLOC | STEP | {"SLURM_STEP_NUM_TASKS": "1"}, STEP | PTY]
)
def test_a_shell_or_a_batch_script_starts_its_own_processes(variables, launch):
    launch(variables, terminal=True)
    assert isinstance(distributed.cluster_plugins()[0], LightningEnvironment)
    distributed.require_launch_to_fit(TrainerSettings("cpu", devices=3))


@pytest.mark.parametrize(("rank", "task"), ["00", "01", "10", "11"])
def test_under_srun_torchrun_the_rank_is_torchruns(rank, task, launch):
    torchrun = {"TORCHELASTIC_RUN_ID": "a", "RANK": rank, "LOCAL_RANK": "0", "WORLD_SIZE": "2"}
    launch(BATCH | STEP | torchrun | {"SLURM_PROCID": task})
    assert distributed.is_main_process() == (rank == "0")
    assert distributed.cluster_plugins() == []


@pytest.mark.parametrize(
    ("address", "given", "interface"),
    [("127.0.1.1", None, "eth1"), ("127.0.1.1", "ib0", "ib0"), ("192.0.2.1", None, None)],
)
def test_gloo_listens_where_other_nodes_reach_it(
    address, given, interface, launch, monkeypatch, tmp_path
):
    launch({"GLOO_SOCKET_IFNAME": given} if given else {})
    (routes := tmp_path / "route").write_text(
        "Iface\tDestination\tGateway\ndocker0\t000011AC\t00000000\neth1\t00000000\t010200C0\n"
    )
    monkeypatch.setattr(distributed, "ROUTES", routes)
    monkeypatch.setattr(socket, "gethostbyname", lambda _: address)
    distributed.keep_gloo_off_loopback()
    assert os.environ.get("GLOO_SOCKET_IFNAME") == interface


def test_processes_that_have_met_wait_long_for_each_other(monkeypatch):
    def meet():
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)

    monkeypatch.setenv(distributed.LAUNCHER, "0")
    monkeypatch.setattr(distributed, "Fabric", lambda **_: SimpleNamespace(launch=meet))
    try:
        with distributed.connected(TrainerSettings(accelerator="cpu", devices=2)):
            waits = dist.group.WORLD._get_backend(torch.device("cpu")).options._timeout
    finally:
        dist.destroy_process_group()
    assert waits.days == 7
