import json
import os
import shutil
import signal
import socket

import pytest

import paralab
from paralab.cli import main
from paralab.training.checkpoints import SafeCheckpointIO

TWO = "--trainer.devices 2 --trainer.accumulate_grad_batches 2 --checkpoint_minutes 0"
ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # the launchers differ in their default, and so in rounding
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--nproc_per_node=2"]

# Trains with each list of arguments, and notes what this process drew for the rule learner.
SCRIPT = """
import json, os, sys, torch
from paralab.cli import main
from paralab.ruler.reinforce import Reinforce

def noting(self, learner, policy, roll_out=Reinforce.roll_out):
    gloo = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
    assert gloo.options._timeout.days == 7, "a gather would give up on the main process"
    with open(f"{sys.argv[0]}.{os.environ['LOCAL_RANK']}", "a") as file:
        print([pair.cluster for pair in policy.pairs], file=file)
    return roll_out(self, learner, policy)

Reinforce.roll_out = noting
sys.exit(any(map(main, json.loads(sys.argv[1]))))
"""


@pytest.fixture
def script(tmp_path):
    (path := tmp_path / "script.py").write_text(SCRIPT)
    return lambda *commands: [path, json.dumps(commands)]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def slurm_task(rank, port):
    ranks = dict.fromkeys(["SLURM_PROCID", "SLURM_LOCALID"], str(rank))
    job = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_JOB_NAME": "train"}
    meeting = {"SLURM_NODEID": "0", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    return ranks | job | meeting | ONE_THREAD


def test_two_processes_train_one_model_under_any_launcher(tiny, outcome, start, script, tmp_path):
    run = tmp_path / "own"
    batch_script = slurm_task(0, free_port()) | {"ENVIRONMENT": "BATCH"}  # without srun
    process = start(script(tiny(run, TWO)), **batch_script)
    assert process.wait(600) == 0, process.output()
    assert process.output().count("== Scores") == 1
    assert paralab.load(run).rules.entries
    first, second = ((tmp_path / f"script.py.{rank}").read_text().splitlines() for rank in (0, 1))
    assert len(first) == len(second) == 2 * 8 and set(first).isdisjoint(second)
    checkpoint = SafeCheckpointIO().load_checkpoint(run / "checkpoints" / "learner-last.ckpt")
    assert checkpoint["global_step"] == 8 and len(checkpoint["callbacks"]["Reinforce"]["keys"])

    # The same again, in three parts: by paralab's own launcher, by torchrun as srun's second task,
    # and by srun inside salloc.
    again = tmp_path / "again"
    command, port = ["-m", "paralab", *tiny(again, TWO)], free_port()
    process = start(command, again / "checkpoints/pg_alpha-last.ckpt", **ONE_THREAD)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal sends Ctrl-C
    assert process.wait(120) == 130, process.output()
    second_task = slurm_task(1, port)
    process = start([*TORCHRUN, *command], again / "checkpoints/learner-last.ckpt", **second_task)
    process.send_signal(signal.SIGTERM)
    assert process.wait(120) != 0 and not (again / "metrics.json").exists()
    assert process.output().count("Going on with the stopped run") == 1  # it held the lock
    salloc = {"SLURM_JOB_NAME": "interactive", "SLURM_STEP_NUM_TASKS": "2"}
    tasks = [start(command, **slurm_task(rank, port) | salloc) for rank in (0, 1)]
    assert [task.wait(600) for task in tasks] == [0, 0], [task.output() for task in tasks]
    assert outcome(again) == outcome(run)

    # From those networks, one process collects the same rules and gives the same scores.
    shutil.rmtree(again / "model")
    for name in ("metrics.json", "checkpoints/rulebook.json"):
        (again / name).unlink()
    identity = json.loads((again / "run.json").read_text())
    (again / "run.json").write_text(json.dumps(identity | {"trainer.devices": 1}))
    assert main(tiny(again, f"{TWO} --trainer.devices 1")) == 0
    alone, together = outcome(again), outcome(run)
    assert alone[1].pop("recipe") != together[1].pop("recipe") and alone == together


def test_two_processes_train_the_other_methods(small_data, start, script, tmp_path):
    flags = f"""{TWO} --trainer.accelerator cpu --wandb.mode disabled --stage.steps 4
        --stage.validations 2 --network.width 16 --valid_items 4 --report_items 2
        --decoding.selection.selector null""".split()
    translator, set2seq, separator = (str(tmp_path / name) for name in "abc")
    own = ["--data", str(small_data), "--translator.model", translator, "--out", set2seq]
    commands = (
        ["train", "translator", *flags, "--out", translator],
        ["train", "set2seq", *flags, *own],
        ["train", "separator", *flags, "--separator.predictor.steps=4", "--out", separator],
    )
    process = start([*TORCHRUN, *script(*commands)])
    assert process.wait(600) == 0, process.output()
    assert process.output().count("== Try next") == 3
    assert paralab.load(set2seq).decoding.decoder == "hybrid"


def test_a_launch_that_the_settings_do_not_expect_is_refused(
    tiny, paralab_command, tmp_path, monkeypatch
):
    monkeypatch.setenv("WORLD_SIZE", "4")
    assert "4 processes were launched" in paralab_command(*tiny(tmp_path / "run")).err
    assert not (tmp_path / "run").exists()


def test_bfloat16_is_a_setting(tiny, undisturbed, outcome, tmp_path):
    assert main(tiny(tmp_path, "--trainer.precision bf16-mixed")) == 0
    assert outcome(tmp_path)[0] != outcome(undisturbed)[0]
    half, full = (
        SafeCheckpointIO().load_checkpoint(run / "checkpoints" / "pg_alpha-last.ckpt")["callbacks"]
        for run in (tmp_path, undisturbed)
    )
    assert half["Checkpoints"] == pytest.approx(full["Checkpoints"], rel=0.05)
