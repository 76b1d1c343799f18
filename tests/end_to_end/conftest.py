import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from paralab.cli import main
from paralab.data.sample import build_sample

SHORT = "--alpha.steps 250 --learner.steps 200 --beta.steps 150 --valid_items 60 --report_items 60"
# With dropout, so that a wrong random number shows in the weights.
TINY = """
    --trainer.accelerator cpu --network.width 32 --network.feedforward 32 --network.dropout 0.1
    --alpha.steps 60 --alpha.batch_size 16 --alpha.validations 2 --evaluator.tau 0.02
    --learner.steps 8 --learner.batch_size 8 --learner.validations 2 --learner.rehearsal 0.25
    --rulebook.sample 8 --rulebook.min_support 2 --beta.steps 20 --beta.batch_size 8
    --beta.validations 2 --valid_items 10 --report_items 10 --decoding.selection.selector null
    --report_judge false
"""


def without_wandb():
    return {name: value for name, value in os.environ.items() if not name.startswith("WANDB")}


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """`paralab train ruler` in a process and a folder of its own, with nobody logged in to W&B."""

    def train(flags):
        folder = tmp_path_factory.mktemp("train")
        done = subprocess.run(
            [sys.executable, "-m", "paralab", "train", "ruler", *flags.split()],
            cwd=folder,
            env=without_wandb() | {"NETRC": str(folder / "absent")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stderr
        [run] = folder.glob("runs/*")
        return run, done.stdout

    return train


@pytest.fixture(scope="session")
def trained(train):
    """The main job, shortened: its run folder and what it printed."""
    return train(SHORT)


@pytest.fixture
def run(trained):
    return trained[0]


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    sample, folder = build_sample(), tmp_path_factory.mktemp("data")
    valid = [cluster for cluster in sample.valid if len(cluster) > 2]  # several references each
    replace(sample, train=sample.train[:200], valid=valid).save(folder)
    return folder


@pytest.fixture(scope="session")
def tiny(small_data):
    """The arguments of a RULER run that takes seconds."""

    def arguments(out, flags=""):
        paths = ["--data", str(small_data), "--out", str(out)]
        return ["train", "ruler", *paths, *f"{TINY} --wandb.mode disabled {flags}".split()]

    return arguments


@pytest.fixture(scope="session")
def undisturbed(tiny, tmp_path_factory):
    run = tmp_path_factory.mktemp("undisturbed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_DATA_DIR", str(tmp_path_factory.mktemp("staging")))
        assert main(tiny(run, "--wandb.mode offline --wandb.log_model true")) == 0
    return run


@pytest.fixture(scope="session")
def outcome():
    """All of a RULER run that must not depend on how it was stopped or launched."""

    def outcome(run):
        metrics = json.loads((run / "metrics.json").read_text())
        files = {path.name: path.read_bytes() for path in (run / "model").iterdir()}
        return files, {k: v for k, v in metrics.items() if k not in ("seconds", "hardware")}

    return outcome


@pytest.fixture
def start(tmp_path):
    """Start Python in a process group of its own, and wait for a file if one is named."""
    started = []

    def start(arguments, until=None, **environment):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, *map(str, arguments)],
                env=without_wandb() | environment,
                stdout=file,
                stderr=file,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        started.append(process)
        process.output = log.read_text
        deadline = time.monotonic() + 300
        while until and not until.exists():
            assert process.poll() is None and time.monotonic() < deadline, process.output()
            time.sleep(0.005)
        return process

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
