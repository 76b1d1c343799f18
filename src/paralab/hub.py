"""Sharing a model folder on the Hugging Face Hub: its model card, and its id."""

import re
from collections.abc import Iterable
from pathlib import Path

import yaml

from paralab.errors import ParalabError
from paralab.version import __version__

_ID = re.compile(r"(\w[\w-]*)/\w[\w.-]*(@[\w.-]+)?", re.ASCII)
_USUAL_FOLDERS = ("runs", "models", "data", "out", "output", "outputs", "checkpoints")


def model_card(method: str, trained_on: str, public: Iterable[str]) -> str:
    """It quotes no sentence of the training data. `public` are the models that it needs."""
    header = {"library_name": "paralab", "tags": ["paraphrase-generation", method]}
    data = " ".join(trained_on.replace("`", "'").split()) or "nothing"
    needs = " and ".join(sorted({f"`{name.partition('@')[0]}`" for name in public}))
    return f"""\
---
{yaml.safe_dump(header)}---

# A paraphraser, by the method `{method}`

Trained on `{data}` with paralab {__version__}. `model.json` has its settings.
{needs and f"On first use it downloads {needs}."}

```python
import paralab

model = paralab.load("OWNER/NAME")  # its id on the Hugging Face Hub, or this folder
print(model.paraphrase(["How do I learn Python?"], n=3))
```

It works best on text like its training data. Its outputs are checked for meaning and grammar, but
some wrong ones pass, so read what you use. `paralab evaluate` scores it on your own data.

Its weights and files can give away sentences of its training data. The terms of that data, and of
any pretrained model that it started from, may limit its use."""


def is_hub_id(name: str) -> bool:
    """OWNER/NAME, perhaps with @REVISION. A mistyped path must not fetch a stranger's model."""
    found = _ID.fullmatch(name)
    return bool(found and found[1] not in _USUAL_FOLDERS and not Path(found[1]).exists())


def download(name: str) -> Path:
    """The model folder with this id, or its cached copy if the Hub is out of reach."""
    from huggingface_hub import hf_hub_download, snapshot_download

    repository, _, revision = name.partition("@")
    try:
        # Before any weights, which a plain model would send for nothing.
        settings = hf_hub_download(repository, "model.json", revision=revision or None)
        return Path(snapshot_download(repository, revision=Path(settings).parent.name))
    except Exception as error:  # the hub and its HTTP client share no narrower class
        raise ParalabError(
            f"{name} is no folder here, and no paralab model on Hugging Face "
            f"({type(error).__name__}). If it is a plain Hugging Face model, name it hf:{name}."
        ) from error
