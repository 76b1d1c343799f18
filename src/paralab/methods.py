"""The table of methods. Their code is imported on use, since torch takes seconds to load."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from paralab.baselines import settings as baselines
from paralab.config import flatten
from paralab.data.bitext import Bitext
from paralab.data.dataset import Dataset
from paralab.data.prepare import open_dataset
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Paraphraser
from paralab.model_folder import ModelFolder
from paralab.ruler.settings import RulerSettings
from paralab.set2seq.settings import Set2SeqSettings, TranslatorSettings
from paralab.training.recipe import Request
from paralab.training.settings import RunSettings


class Method(NamedTuple):
    settings: type[RunSettings]
    train: str  # (settings, data, Run) -> the closing report, in the main process
    load: str  # (ModelFolder) -> Paraphraser
    read: str | None = None  # (path, settings) -> its data, unless that is a dataset


def _baseline(settings: type[RunSettings], module: str) -> Method:
    return Method(settings, f"baselines.{module}:train", f"baselines.{module}:load")


METHODS = {
    "ruler": Method(RulerSettings, "ruler.pipeline:train", "ruler.model:RulerModel.load"),
    "set2seq": Method(Set2SeqSettings, "set2seq.pipeline:train", "set2seq.model:Set2SeqModel.load"),
    "translator": Method(
        TranslatorSettings,
        "translation.pipeline:train",
        "translation.model:RoundTripModel.load",
        "translation.pipeline:read",
    ),
    "copy": _baseline(baselines.BaselineSettings, "copy"),
    "tfidf": _baseline(baselines.BaselineSettings, "tfidf"),
    "nearest": _baseline(baselines.NearestSettings, "nearest"),
    "hardmatch": _baseline(baselines.HardMatchSettings, "hardmatch"),
    "transformer": _baseline(baselines.TransformerSettings, "transformer"),
    "dips": _baseline(baselines.DipsSettings, "transformer"),
    "lbow": _baseline(baselines.LbowSettings, "lbow"),
    "separator": _baseline(baselines.SeparatorBaseline, "bottleneck"),
    "autoencoder": _baseline(baselines.AutoencoderSettings, "bottleneck"),
    "vae": _baseline(baselines.VaeSettings, "bottleneck"),
    "vqvae": _baseline(baselines.VqVaeSettings, "bottleneck"),
    "paranmt": _baseline(baselines.RoundTripBaseline, "round_trips"),
    "parabank": _baseline(baselines.RoundTripBaseline, "round_trips"),
    "cgmh": _baseline(baselines.EditorSettings, "editing.model"),
    "upsa": _baseline(baselines.EditorSettings, "editing.model"),
}


def get_method(name: str) -> Method:
    if name not in METHODS:
        raise ParalabError(f"This paralab has no method {name!r}. It has: {', '.join(METHODS)}.")
    return METHODS[name]


def train(name: str, request: Request) -> str | None:
    """Train into a run folder, from where it stopped, and return a report for people to read."""
    from paralab.training.run import Run

    method, settings = get_method(name), request.settings
    data = (
        _import(method.read)(request.data, settings) if method.read else open_dataset(request.data)
    )
    with Run.open(request, name, data, _digest(data)) as run:
        return _import(method.train)(settings, data, run)


def load(path: Path | str, decoding: Mapping[str, Any] | None = None) -> Paraphraser:
    """The model in `path`: a run folder, its `model/`, or "roundtrip", which needs no training.

    `decoding` overrides its settings of that name, as in {"search.width": 4}, in every preset.
    """
    overrides = flatten(dict(decoding or {}))
    if str(path) == "roundtrip" and not Path(path).exists():
        model = _import("translation.model:RoundTripModel.pretrained")(overrides)
    else:
        folder = replace(ModelFolder.open(path), overrides={"decoding": overrides})
        model = _import(get_method(folder.method).load)(folder)
    return replace(model, overridden=frozenset(overrides))


def _digest(data: Dataset | Bitext) -> str:
    parts = [data.train, data.valid, data.test] if isinstance(data, Dataset) else [data.lines]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _import(name: str) -> Any:
    return resolve_name(f"paralab.{name}")
