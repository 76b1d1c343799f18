"""A finished run's stages, to be trained again in a temporary folder."""

import shutil
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from paralab.ruler.pipeline import Stages
from paralab.ruler.settings import RulerSettings
from paralab.training.generator import Lessons
from paralab.training.recipe import parse_request
from paralab.training.run import Run


@contextmanager
def stages_of(run: Path, dataset, *flags: str, finished=()):
    """Those that are `finished` only load their weights."""
    alone = ["--trainer.accelerator=cpu", "--trainer.devices=1", "--trainer.num_nodes=1"]
    arguments = ["--config", str(run / "config.yaml"), "--wandb.mode=disabled", *alone, *flags]
    settings = parse_request("ruler", RulerSettings, arguments).settings
    with TemporaryDirectory() as folder:
        again = Run(Path(folder), "ruler", dataset.label, settings)
        again.checkpoints.mkdir()
        for stage in finished:
            for path in run.glob(f"checkpoints/{stage}-*"):
                shutil.copy(path, again.checkpoints)
        yield Stages(settings, Lessons.of(dataset, settings.network, again))


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start
