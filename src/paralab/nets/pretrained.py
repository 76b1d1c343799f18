"""Hugging Face models and tokenizers, by name or from a folder."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import transformers
from huggingface_hub import hf_hub_download

from paralab.errors import ParalabError


class Pretrained(NamedTuple):
    """Where a model is: a public name with its revision, or a folder, which has none."""

    location: str
    revision: str | None = None

    @classmethod
    def find(cls, name: str) -> Self:
        if (folder := Path(name).expanduser()).is_dir():
            return cls(str(folder))
        if "@" in name:
            return cls(*name.rsplit("@", 1))
        with _loading(name):
            return cls(name, Path(hf_hub_download(name, "config.json")).parent.name)

    def __str__(self) -> str:
        """As `find` reads it."""
        return f"{self.location}@{self.revision}" if self.revision else self.location

    def folder(self) -> Path:
        """Where its config.json lies."""
        if self.revision is None:
            return Path(self.location)
        with _loading(self.location):
            return Path(
                hf_hub_download(self.location, "config.json", revision=self.revision)
            ).parent

    def config(self) -> Any:
        with _loading(self.location):
            return transformers.AutoConfig.from_pretrained(self.location, **self._options())

    def tokenizer(self) -> Any:
        with _loading(self.location):
            return transformers.AutoTokenizer.from_pretrained(self.location, **self._options())

    def model(self, kind: str = "AutoModelForSeq2SeqLM") -> Any:
        # A user's folder must hold safetensors: the other format is a pickle.
        safetensors = None if self.revision else True
        with _loading(self.location):
            model, loaded = getattr(transformers, kind).from_pretrained(
                self.location,
                dtype="float32",
                use_safetensors=safetensors,
                output_loading_info=True,
                **self._options(),
            )
            if loaded["missing_keys"]:
                raise ValueError(f"it lacks the weights {min(loaded['missing_keys'])}")
        return model

    def _options(self) -> dict[str, Any]:
        if self.revision is None and not Path(self.location).is_dir():
            raise FileNotFoundError("there is no such folder")
        return {"revision": self.revision, "trust_remote_code": False}


def save_pretrained(model: Any, tokenizer: Any, path: Path) -> None:
    with quietly():
        model.save_pretrained(path)
        tokenizer.save_pretrained(str(path))
    for weights in path.glob("*.safetensors"):  # they are written for their owner alone
        weights.chmod((path / "config.json").stat().st_mode)


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' advice and progress bars, which are the caller's again afterwards."""
    logging = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Recommended: pip install")
            yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except Exception as error:  # the hub, safetensors and tokenizers share no narrower class
        cause = " ".join(str(error).split())[:300]
        raise ParalabError(
            f"Cannot load the model {name} ({type(error).__name__}: {cause}). It must be on "
            "Hugging Face, and reachable the first time, or in a folder with safetensors weights."
        ) from error
