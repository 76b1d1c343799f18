"""The table of methods. Their code is imported on use, since torch takes seconds to load."""

from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from paralab.data.dataset import Dataset
from paralab.decoding.paraphraser import Paraphraser
from paralab.errors import ParalabError
from paralab.ruler.settings import RulerSettings
from paralab.training.model_folder import ModelFolder
from paralab.training.settings import RunSettings


class Method(NamedTuple):
    settings: type[RunSettings]
    train: str  # (settings, dataset, run folder) -> the closing report, in the main process
    load: str  # (ModelFolder) -> Paraphraser


METHODS = {
    "ruler": Method(
        RulerSettings, "paralab.ruler.pipeline:train", "paralab.ruler.model:RulerModel.load"
    ),
}


def get_method(name: str) -> Method:
    if name not in METHODS:
        raise ParalabError(f"This paralab has no method {name!r}. It has: {', '.join(METHODS)}.")
    return METHODS[name]


def train(method: str, settings: RunSettings, dataset: Dataset, run: Path) -> str | None:
    """Train into the new folder `run`, and return a report for people to read."""
    return resolve_name(get_method(method).train)(settings, dataset, run)


def load(path: Path | str) -> Paraphraser:
    """The model in `path`, which is a run folder or its `model/`."""
    folder = ModelFolder.open(path)
    return resolve_name(get_method(folder.method).load)(folder)
