"""What made a result: the commit, recipe, data, number format and hardware."""

import hashlib
import json
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from paralab.data.bitext import Bitext
from paralab.data.dataset import Dataset
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.settings import Preset
from paralab.version import __version__

PACKAGE = Path(__file__).parents[1]
FIELDS = ("paralab", "commit", "recipe", "data_hash", "number_format", "hardware")


def provenance(
    recipe: object, data_hash: str, number_format: object, hardware: str | None = None
) -> dict[str, Any]:
    """The heading of a result. `number_format` is by part, such as a stage of training."""
    from paralab.models.devices import best_device, describe

    made_of = recipe, data_hash, number_format, hardware or describe(best_device())
    return dict(zip(FIELDS, (__version__, commit(), *made_of), strict=True))


def digest(data: object) -> str:
    """Of a corpus, or of anything that JSON can hold."""
    if isinstance(data, Dataset):
        data = [data.train, data.valid, data.test]
    text = json.dumps([data.lines] if isinstance(data, Bitext) else data)
    return hashlib.sha256(text.encode()).hexdigest()


@cache
def commit(package: Path = PACKAGE) -> str | None:
    """Of the checkout or git URL that paralab came from. A wheel has only its version.

    It is read once, so ask before a long job: the checkout may move on meanwhile.
    """

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", *arguments]
        return subprocess.check_output(command, cwd=package, stderr=subprocess.DEVNULL).decode()

    with suppress(OSError, subprocess.CalledProcessError):
        git("ls-files", "--error-unmatch", "version.py")  # a .venv may lie in another's checkout
        changes = git("status", "--porcelain", "-uall", ".")
        return git("rev-parse", "HEAD").strip() + "-dirty" * bool(changes)
    for installed in distributions(name="paralab", path=[str(package.parent)]):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


def shareable(settings: Mapping[str, Any], private: tuple[str, ...]) -> dict[str, Any]:
    """Results are passed around, so the settings with those endings stand only as hashes."""
    return {k: digest(v)[:16] if k.endswith(private) else v for k, v in sorted(settings.items())}


def in_short(*commits: str | None) -> str:
    """Each once, in seven digits."""
    distinct = " ".join(dict.fromkeys(re.findall(r"[\w-]+", " ".join(filter(None, commits)))))
    return re.sub(r"(?<=\b[0-9a-f]{7})[0-9a-f]{33,}", "", distinct)


def how_chosen(model: Paraphraser, preset: Preset, novelty: float | None = None) -> dict[str, Any]:
    """What its outputs depend on, to go with their scores."""
    from paralab.inference.runtime import number_format  # transformers takes seconds to load

    selection = model.under(preset, novelty).decoding.selection
    always: dict[str, Any] = {
        "preset": preset,
        "precision": number_format(model.decoding.precision),
    }
    if model.decoding.search.runtime == "ctranslate2":  # which is in 8 bits under any precision
        always["runtime"] = "ctranslate2"
    if not selection.enabled:
        return always
    return always | {"novelty": selection.novelty, "selector": selection.selector}


def decoding_format(chosen: Mapping[str, Any]) -> dict[str, str]:
    """From `how_chosen`. It is the pretrained models': our own networks decode in float32."""
    return {"pretrained": chosen["precision"]} if "precision" in chosen else {}
