"""What every method that scores a model does before it trains, so that no fault spoils the end."""

import logging
from typing import Any

import torch

from paralab.data.dataset import Dataset
from paralab.decoding.meaning import load_selector
from paralab.decoding.settings import SELECTOR
from paralab.errors import ParalabError
from paralab.evaluation.protocols import get_protocol
from paralab.settings import changed
from paralab.training import seen
from paralab.training.distributed import is_main_process
from paralab.training.run import Run
from paralab.training.scoring import has_references

log = logging.getLogger(__name__)


def begin(title: str, protocol: str, dataset: Dataset, run: Run) -> None:
    if has_references(dataset, run.settings.report_split):
        get_protocol(protocol).prepare()
    try_selector(run, scores=True)
    if is_main_process():
        seen.record(run.path, dataset.train)
        log.info("Training %s on %s, in %s", title, dataset.label, run.path)
    torch.manual_seed(run.settings.seed)


def try_selector(run: Run, scores: bool) -> None:
    """A machine that is offline can still train. If the run `scores`, that is then under `fast`."""
    settings: Any = run.settings
    name = settings.decoding.selection.selector
    optional = name == SELECTOR and not settings.bundle
    if not name or (optional and not (scores and settings.report_preset == "best")):
        return
    try:
        load_selector(name)
    except ParalabError as error:
        if not optional:
            raise
        log.warning("%s\nThis run will be scored with the preset fast.", error)
        run.settings = changed(settings, {"report_preset": "fast"})
