import os
import subprocess
import sys

import pytest

SHORT = "--alpha.steps 250 --learner.steps 200 --beta.steps 150 --valid_items 60 --report_items 60"


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    """`paralab train ruler` in a process and a folder of its own, with nobody logged in to W&B."""

    def train(flags):
        folder = tmp_path_factory.mktemp("train")
        environment = {k: v for k, v in os.environ.items() if not k.startswith("WANDB")}
        done = subprocess.run(
            [sys.executable, "-m", "paralab", "train", "ruler", *flags.split()],
            cwd=folder,
            env=environment | {"NETRC": str(folder / "absent")},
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
