"""The table of methods. Their code is imported on use, since torch takes seconds to load."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from paralab.config import flatten
from paralab.data.prepare import open_dataset
from paralab.errors import ParalabError
from paralab.hub import download, is_hub_id
from paralab.inference.paraphraser import Paraphraser
from paralab.io import user_path
from paralab.model_folder import SHIPPED, ModelFolder
from paralab.training.recipe import Request
from paralab.training.settings import RunSettings

GENERAL = SHIPPED / "general"  # experiments/general/ makes it


class Method(NamedTuple):
    """A Python module with these names.

    Settings                     a dataclass, whose fields are its flags
    train(settings, data, run)   fits its stages, and returns `finish(model, data, run)`
    load(folder)                 returns the Paraphraser in a ModelFolder
    read(path, settings)         only if what it trains on is not a dataset
    """

    module: str
    settings_name: str = "Settings"
    loader: str | None = None  # another home of `load`, which spares users Lightning's import

    @property
    def settings(self) -> type[RunSettings]:
        return getattr(import_module(self.module), self.settings_name)

    @property
    def load(self) -> Callable[[ModelFolder], Paraphraser]:
        return resolve_name(self.loader or f"{self.module}:load")


METHODS = {
    "ruler": Method("paralab.ruler.pipeline", "RulerSettings", "paralab.ruler.paraphraser:load"),
    "set2seq": Method("paralab.set2seq.pipeline", "Set2SeqSettings", "paralab.set2seq.hybrid:load"),
    "translator": Method(
        "paralab.set2seq.translator", "TranslatorSettings", "paralab.set2seq.roundtrip:load"
    ),
    "copy": Method("paralab.baselines.copy"),
    "tfidf": Method("paralab.baselines.tfidf"),
    "nearest": Method("paralab.baselines.nearest"),
    "hardmatch": Method("paralab.baselines.hardmatch"),
    "rules": Method("paralab.baselines.rules", loader="paralab.ruler.rewriter:load"),
    "transformer": Method("paralab.baselines.transformer"),
    "finetune": Method("paralab.baselines.finetune", loader="paralab.inference.pretrained:load"),
    "dips": Method("paralab.baselines.transformer", "DipsSettings"),
    "lbow": Method("paralab.baselines.lbow"),
    "pointer": Method("paralab.baselines.pointer"),
    "mtl": Method("paralab.baselines.mtl"),
    "dnpg": Method("paralab.baselines.dnpg"),
    "sowreap": Method("paralab.baselines.sowreap"),
    "liu": Method("paralab.baselines.liu"),
    "separator": Method("paralab.baselines.separator"),
    "autoencoder": Method("paralab.baselines.separator", "AutoencoderSettings"),
    "vae": Method("paralab.baselines.separator", "VaeSettings"),
    "vqvae": Method("paralab.baselines.separator", "VqVaeSettings"),
    "paranmt": Method("paralab.baselines.round_trips"),
    "parabank": Method("paralab.baselines.round_trips"),
    "cgmh": Method("paralab.baselines.editing"),
    "upsa": Method("paralab.baselines.editing"),
}


def get_method(name: str, needs: Sequence[str] = ("Settings", "train", "load")) -> Method:
    """One of the table's, or a user's own, by the name of its module."""
    if name in METHODS:
        return METHODS[name]
    if not _is_importable(name):
        raise ParalabError(
            f"This paralab has no method {name!r}. One of your own is named by its module, which "
            f"must be installed or on PYTHONPATH. Its own are: {', '.join(METHODS)}."
        )
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        raise ParalabError(f"Cannot import the method {name}: {error}.") from error
    if missing := [part for part in needs if not hasattr(module, part)]:
        raise ParalabError(f"The module {name} is no method: it lacks {' and '.join(missing)}.")
    return Method(name)


def train(name: str, request: Request) -> str | None:
    """Train into a run folder, from where it stopped, and return a report for people to read."""
    from paralab.data.text_datamodule import ParaphraseDataModule
    from paralab.training.report import start
    from paralab.training.run import Run

    method, settings = get_method(name), request.settings
    code = import_module(method.module)
    dataset = None if hasattr(code, "read") else open_dataset(request.data)
    data = dataset or code.read(request.data, settings)
    pairs = dataset and settings.other_pairs(dataset)
    with Run.open(request, name, data, method.load, pairs) as run:
        start(run, dataset)
        if dataset:
            max_words = getattr(getattr(settings, "network", None), "max_words", 60)
            options: Any = {"seed": settings.seed, "valid_items": settings.valid_items}
            data = ParaphraseDataModule(dataset, max_words=max_words, pairs_from=pairs, **options)
        return code.train(settings, data, run)


def load(path: Path | str, decoding: Mapping[str, Any] | None = None) -> Paraphraser:
    """Read a model, onto a GPU if there is one.

        paralab.load("general").paraphrase(["How do I learn Python?"])

    Args:
        path: One of these. A model folder that exists wins over a name.
            "general", "rules" or "roundtrip", which need no training;
            a run folder, or its `model/`;
            "OWNER/NAME", a model folder that someone has put on the Hugging Face Hub;
            "hf:NAME", any public or local instruction model or sequence-to-sequence model;
            "http://HOST/v1#MODEL", a model on an OpenAI-compatible server.
        decoding: Overrides its settings of that name, as in {"search.width": 4}, in every preset.
    """
    name, overrides = str(path), flatten(dict(decoding or {}))
    name = "" if ModelFolder.find(user_path(name)) else name
    if name == "roundtrip":
        model = resolve_name("paralab.set2seq.roundtrip:pretrained")(overrides)
    elif server := re.fullmatch(r"(?is)(https?:)/+(.*)", name):  # a Path has lost a slash
        model = resolve_name("paralab.inference.server:connect")(
            "//".join(server.groups()), overrides
        )
    elif name.startswith("hf:"):
        model = resolve_name("paralab.inference.pretrained:prompted")(name[3:], overrides)
    else:
        shipped = {"general": GENERAL, "rules": SHIPPED / "rules"}.get(name)
        place = shipped or (download(name) if is_hub_id(name) else path)
        folder = replace(ModelFolder.open(place), overrides={"decoding": overrides})
        _refuse_its_own_code(folder)
        model = get_method(folder.method, needs=["load"]).load(folder)
    return replace(model, overridden=frozenset(overrides))


def _is_importable(name: str) -> bool:
    """Finding a top-level package runs none of its code."""
    parts = name.split(".")
    if name in sys.modules:
        return True
    named_well = all(part.isidentifier() and not part.startswith("__") for part in parts)
    return named_well and parts[0] not in sys.stdlib_module_names and bool(find_spec(parts[0]))


def _refuse_its_own_code(folder: ModelFolder) -> None:
    """A model names its method's module. That must not be one that came along with the model."""
    name, model = folder.method, folder.path.resolve()
    if name in METHODS or name in sys.modules or not _is_importable(name):
        return
    spec = find_spec(name.split(".")[0])
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    for place in (Path(place).resolve() for place in places):
        if model.is_relative_to(place) or place.is_relative_to(model) or _is_stray(place):
            raise ParalabError(
                f"{folder.path} asks for the code in {place}, which may have come with it. If you "
                f"trust that code, import {name} first, or put it on PYTHONPATH, apart from the "
                "model."
            )


def _is_stray(code: Path) -> bool:
    """Whether Python finds it only by lying in the script's folder, or else the working one."""
    main = sys.modules["__main__"]
    script = None if getattr(main, "__spec__", None) else getattr(main, "__file__", None)
    unasked = Path(script).resolve().parent if script else Path.cwd()
    return code.parent == unasked and sum(Path(p).resolve() == unasked for p in sys.path) < 2
