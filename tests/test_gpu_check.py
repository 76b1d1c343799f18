"""benchmarks/gpu.py is seldom run on a GPU, so its rehearsal keeps it in step with the package."""

import json
import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "gpu.py"


def test_the_rehearsal_passes_with_no_network_no_cache_and_no_wordnet(tmp_path):
    absent = dict.fromkeys(["HF_HOME", "PARALAB_CACHE", "PARALAB_WORDNET"], str(tmp_path / "none"))
    done = subprocess.run(
        [sys.executable, SCRIPT, "--device", "cpu", "--quick", "--out", "checks.json"],
        cwd=tmp_path,
        env=os.environ | absent | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads((tmp_path / "checks.json").read_text())["checks"]
    assert {row["check"] for row in rows} == {"train", "restart", "use", "cpu", "speed"}
    assert all(row["passed"] for row in rows)
    assert [path.name for path in tmp_path.iterdir()] == ["checks.json"]
