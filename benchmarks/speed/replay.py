"""A finished run's stages, to be trained again in a temporary folder."""

import shutil
import time
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.ruler import Generator
from paralab.ruler.settings import RulerSettings
from paralab.training.recipe import parse_request
from paralab.training.run import Run
from paralab.training.trainer import fit


@contextmanager
def replayed(run: Path, dataset, *flags: str, finished=()):
    """The data, and a new Run. Its stages that are `finished` only load their weights."""
    alone = ["--trainer.accelerator=cpu", "--trainer.devices=1", "--trainer.num_nodes=1"]
    arguments = ["--config", str(run / "config.yaml"), "--wandb.mode=disabled", *alone, *flags]
    settings = parse_request("ruler", RulerSettings, arguments).settings
    data = ParaphraseDataModule(
        dataset,
        max_words=settings.network.max_words,
        seed=settings.seed,
        valid_items=settings.valid_items,
    )
    with TemporaryDirectory() as folder:
        again = Run(Path(folder), "ruler", dataset.label, settings)
        again.checkpoints.mkdir()
        for stage in finished:
            for path in run.glob(f"checkpoints/{stage}[-.]*"):
                shutil.copy(path, again.checkpoints)
        yield data, again


def fit_alpha(data: ParaphraseDataModule, run: Run) -> Generator:
    settings = run.settings
    alpha = Generator(network=asdict(settings.network), **settings.alpha.arguments)
    fit(alpha, data, run, settings.alpha)
    return alpha


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start
