"""Hugging Face models and tokenizers, by name or from a folder."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import transformers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import enable_progress_bars

from paralab.errors import ParalabError

log = logging.getLogger(__name__)

# On meeting pickled weights, transformers would ask a web service to open a pull request that
# converts them, and download that copy too.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


class Pretrained(NamedTuple):
    """Where a model is: a public name with its revision, or a folder, which has none."""

    location: str
    revision: str | None = None

    @classmethod
    def find(cls, name: str) -> Self:
        """A bare name gets the revision that the cache has, or else the latest."""
        if (folder := Path(name).expanduser()).is_dir():
            return cls(str(folder))
        if "@" in name:
            return cls(*name.rsplit("@", 1))
        return cls(name, cls(name, "main").folder().name)

    def __str__(self) -> str:
        """As `find` reads it."""
        return f"{self.location}@{self.revision}" if self.revision else self.location

    def folder(self) -> Path:
        """Where its config.json lies."""
        if self.revision is None:
            return Path(self.location)
        with _loading(self.location):
            path = try_to_load_from_cache(self.location, "config.json", revision=self.revision)
            if not isinstance(path, str):
                path = hf_hub_download(self.location, "config.json", revision=self.revision)
        return Path(path).parent

    def config(self) -> Any:
        config = self._load(transformers.AutoConfig.from_pretrained)
        if config.model_type == "fsmt":  # its output layer and its tokenizer are like no other's
            raise ParalabError(
                f"{self.location} is an FSMT model, which paralab cannot run. Use a Marian model, "
                "such as Helsinki-NLP/opus-mt-en-de, or a T5."
            )
        return config

    def tokenizer(self) -> Any:
        return self._load(_whole_tokenizer)

    def model(self, kind: str = "AutoModelForSeq2SeqLM") -> Any:
        self.config()
        # A user's folder must hold safetensors: the other format is a pickle. Many public models
        # have only that, and torch then reads nothing from it but tensors.
        safetensors = None if self.revision else True
        return self._load(partial(_whole_model, kind, use_safetensors=safetensors))

    def _load(self, load: Callable[..., Any]) -> Any:
        """From the cache if it can be. Otherwise transformers asks the hub even about a commit."""
        load = partial(load, self.location, revision=self.revision, trust_remote_code=False)
        with _loading(self.location):
            if self.revision:
                with suppress(Exception):
                    return load(local_files_only=True)
                log.info("Downloading files of %s from Hugging Face", self.location)
            elif not Path(self.location).is_dir():
                raise FileNotFoundError("there is no such folder")
            return load()


def _whole_tokenizer(location: str, **options: Any) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(location, **options)
    if len(tokenizer) < len(tokenizer.all_special_ids) + 5:  # what it makes of no files at all
        raise FileNotFoundError("it lacks its tokenizer's files")
    if getattr(tokenizer, "tgt_lang", "") is None:  # M2M100's would fail on any target text
        tokenizer.tgt_lang = tokenizer.src_lang
    return tokenizer


def _whole_model(kind: str, location: str, **options: Any) -> Any:
    model, loaded = getattr(transformers, kind).from_pretrained(
        location, dtype="float32", weights_only=True, output_loading_info=True, **options
    )
    if loaded["missing_keys"]:
        raise ValueError(f"it lacks the weights {min(loaded['missing_keys'])}")
    return model


def save_pretrained(model: Any, tokenizer: Any, path: Path) -> None:
    with quietly():
        model.save_pretrained(path)
        tokenizer.save_pretrained(str(path))
    for weights in path.glob("*.safetensors"):  # they are written for their owner alone
        weights.chmod((path / "config.json").stat().st_mode)


@contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' advice and progress bars, but for those of downloads."""
    logging = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()  # and the hub's with them
    if bars:
        enable_progress_bars()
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
