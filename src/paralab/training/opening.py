"""What every method that scores a model does before it trains."""

import logging
from typing import Any

import torch

from paralab.data.dataset import Dataset
from paralab.training import seen
from paralab.training.distributed import is_main_process
from paralab.training.run import Run
from paralab.training.selector import with_selector_checked

log = logging.getLogger(__name__)


def begin(title: str, dataset: Dataset, run: Run) -> Any:
    """Returns the settings that this machine can follow."""
    settings = with_selector_checked(run.settings)
    if is_main_process():
        seen.record(run.path, dataset.train)
        log.info("Training %s on %s, in %s", title, dataset.label, run.path)
    torch.manual_seed(settings.seed)
    return settings
