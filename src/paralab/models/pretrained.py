"""Hugging Face models and tokenizers, by name or from a folder.

Three kinds are used as they come: word vectors, a classifier of entailment, a sentence encoder.
"""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
import transformers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import enable_progress_bars
from torch import Tensor, nn
from tqdm import tqdm

from paralab.data.batching import UNPADDED, Result, by_length, map_by_length
from paralab.errors import ParalabError
from paralab.io import user_path
from paralab.models.devices import best_device
from paralab.models.vocabulary import SPECIALS, WordVocabulary

log = logging.getLogger(__name__)

# On meeting pickled weights, transformers would ask a web service to open a pull request that
# converts them, and download that copy too.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")


# transformers' classes for a selector and for a sentence encoder.
CLASSIFIER, ENCODER = "AutoModelForSequenceClassification", "AutoModel"
PAIRS_IN_A_BATCH, SENTENCES_IN_A_BATCH = 32, 64
MAX_TOKENS = 256  # that a sentence's vector is made of


class Pretrained(NamedTuple):
    """Where a model is: a public name with its revision, or a folder, which has none."""

    location: str
    revision: str | None = None

    @classmethod
    def find(cls, name: str) -> Self:
        """A bare name gets the revision that the cache has, or else the latest."""
        if (folder := user_path(name)).is_dir():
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

    def generator_kind(self) -> str:
        config = self.config()
        if config.is_encoder_decoder:
            return "AutoModelForSeq2SeqLM"
        # transformers would put a writing head on BERT too.
        names = config.architectures or ["CausalLM"]
        if not any(name.endswith(("CausalLM", "LMHeadModel", "Generation")) for name in names):
            raise ParalabError(
                f"{self.location} is a {names[0]}, which writes no text. Name a decoder-only or "
                "a sequence-to-sequence model."
            )
        return "AutoModelForCausalLM"

    def generator(self) -> Any:
        """A model of either kind that writes text."""
        return self.model(self.generator_kind())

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
    if Path(location, "adapter_config.json").exists():  # transformers would follow it anywhere
        raise ValueError("it holds an adapter; merge that into its base first")
    # Its search for an adapter would ask the hub, even about a cached model.
    options["adapter_kwargs"] = {"local_files_only": True}
    model, loaded = getattr(transformers, kind).from_pretrained(
        location, dtype="float32", weights_only=True, output_loading_info=True, **options
    )
    if loaded["missing_keys"]:
        raise ValueError(f"it lacks the weights {min(loaded['missing_keys'])}")
    return model


def cache_name(model: Any) -> str:
    """Of its keys and values, which transformers renamed during version 5."""
    return "cache" if "cache" in signature(model.forward).parameters else "past_key_values"


def is_recurrent(model: Any) -> bool:
    """Whether any layer keeps another state than keys and values, as Mamba's do."""
    kinds = getattr(model.config.get_text_config(decoder=True), "layer_types", None) or ()
    return not set(kinds) <= {"full_attention", "sliding_attention"}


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


@torch.no_grad()
def freeze_to(embedding: nn.Embedding, name: str, vocabulary: WordVocabulary) -> None:
    """A word takes the mean of its pieces' vectors, centred, and of length 1."""
    source = Pretrained.find(name)
    table, tokenizer = source.model(ENCODER).get_input_embeddings().weight, source.tokenizer()
    if table.shape[1] != embedding.embedding_dim:
        raise ParalabError(
            f"The vectors of {name} have {table.shape[1]} dimensions. Set --network.width to that."
        )
    for number, word in enumerate(vocabulary.words, start=SPECIALS):
        if pieces := tokenizer(word, add_special_tokens=False)["input_ids"]:
            embedding.weight[number] = F.normalize(table[pieces].mean(0) - table.mean(0), dim=0)
    embedding.requires_grad_(False)


def map_pairs(
    function: Callable[[list[tuple[str, str]]], Sequence[Result]],
    pairs: Sequence[tuple[str, str]],
    model: Any,
    tokenizer: Any,
    task: str | None = None,
) -> list[Result]:
    """A cross-encoder's `function`, in batches. A `task` names a progress bar."""
    distinct = sorted(set(pairs))  # so that the batches do not depend on the pairs' order
    if not distinct:
        return []
    lengths = pair_tokens(tokenizer, distinct)["attention_mask"].sum(1).tolist()
    length = dict(zip(distinct, lengths, strict=True)).__getitem__
    growth = UNPADDED if model.device.type == "cpu" else 1.5
    values = map_by_length(function, distinct, PAIRS_IN_A_BATCH, length, growth, task)
    found = dict(zip(distinct, values, strict=True))
    return [found[pair] for pair in pairs]


def pair_tokens(tokenizer: Any, pairs: Sequence[tuple[str, str]], limit: int | None = None) -> Any:
    return tokenizer(
        *map(list, zip(*pairs, strict=True)),
        padding=True,
        truncation=True,
        max_length=limit,
        split_special_tokens=True,  # a user's "</s>" stays text
        return_tensors="pt",
        verbose=False,
    )


class Entailment:
    """A model of natural language inference, as a function of pairs of texts."""

    def __init__(self, source: Pretrained) -> None:
        self.tokenizer, self.model = source.tokenizer(), source.model(CLASSIFIER).to(best_device())
        labels = {name.lower(): i for i, name in self.model.config.id2label.items()}
        if "entailment" not in labels:
            raise ParalabError(
                f"{source.location} has no label named entailment. Name a model that was trained "
                "for natural language inference."
            )
        self._label = labels["entailment"]

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The probability that the first of each pair entails the second."""
        return map_pairs(self._measure, pairs, self.model, self.tokenizer)

    @torch.inference_mode()
    def _measure(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        tokens = pair_tokens(self.tokenizer, pairs)
        logits = self.model(**tokens.to(self.model.device)).logits
        return logits.float().softmax(-1)[:, self._label].tolist()


class SentenceVectors:
    """The mean of an encoder's last states, scaled to length 1."""

    def __init__(self, source: Pretrained) -> None:
        self.tokenizer = source.tokenizer()
        if source.config().is_encoder_decoder or self.tokenizer.pad_token is None:
            raise ParalabError(
                f"{source.location} is a generator. Name an encoder of sentences, such as "
                "sentence-transformers/all-MiniLM-L6-v2."
            )
        self.model = source.model(ENCODER).to(best_device())
        self.width: int = self.model.config.hidden_size

    def __call__(self, texts: Sequence[str], progress: bool = False) -> Tensor:
        """[texts, width], on the CPU."""
        vectors = torch.empty(len(texts), self.width)  # filled in place: there may be millions
        batches = by_length(list(map(len, texts)), SENTENCES_IN_A_BATCH)
        for batch in tqdm(batches, "encoding", disable=not progress or None):
            vectors[batch] = self._encode([texts[i] for i in batch])
        return vectors

    @torch.no_grad()
    def _encode(self, texts: list[str]) -> Tensor:
        tokens = self.tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=MAX_TOKENS,
            split_special_tokens=True,  # a user's "[SEP]" stays text
            return_tensors="pt",
        ).to(self.model.device)
        states = self.model(**tokens).last_hidden_state
        return F.normalize((states * tokens["attention_mask"][..., None]).sum(1)).cpu()
