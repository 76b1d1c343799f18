"""What `paralab augment` does to a file, for lists and for the batches of `datasets.map`."""

import json
import os
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import torch

from paralab import methods
from paralab.augment.classes import Classes
from paralab.augment.document import Example, as_label
from paralab.augment.rewording import BATCH, Rewording, reword
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Paraphrase, Paraphraser
from paralab.inference.settings import Preset
from paralab.text.words import strict_key
from paralab.version import __version__

_IMPORTER = os.getpid()


class Augmenter:
    """Adds paraphrases to training examples, and keeps their slots and their classes.

        augmenter = Augmenter("general", n=4).fit(dataset["text"], dataset["label"])
        more = dataset.map(augmenter, batched=True)

    Args:
        model: Any name that `paralab.load` takes.
        n: The most paraphrases of each text.
        column: The name of the texts in a batch.
        label: The name of their classes, if a batch has it.
        seed: Repeats any sampling.
        sample: Draw each paraphrase apart, by sampling.
        preset: How candidates are chosen.
        novelty: From 0, which stays close to the input, to 1.
        keep: Phrases that must stay as they are.
        decoding: The model's settings to override, as for `paralab.load`.
    """

    def __init__(
        self,
        model: Any = "general",
        n: int = 1,
        *,
        column: str = "text",
        label: str | None = "label",
        seed: int = 0,
        sample: bool = False,
        preset: Preset = "best",
        novelty: float | None = None,
        keep: Sequence[str] = (),
        decoding: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(model, Paraphraser) or isinstance(keep, str):
            raise ParalabError("Give an Augmenter a model's name or folder, and a list to keep.")
        settings = [
            f"{name}={value if isinstance(value, str) else json.dumps(value, default=str)}"
            for name, value in sorted((decoding or {}).items())
        ]
        self._how = Rewording(
            model=str(model),
            n=n,
            seed=seed,
            sample=sample,
            balance=False,
            preset=preset,
            novelty=novelty,
            keep=list(keep),
            decoding=settings,
        )
        self.column, self.label = column, label
        self._fitted: list[Example] = []

    def fit(self, texts: Iterable[str], labels: Iterable[Any] | None = None) -> Self:
        """Learn the whole training set, of which a later call may see only a batch."""
        self._fitted = _examples(texts, labels)
        for name in ("_classes", "_labels", "_known"):
            vars(self).pop(name, None)
        return self

    def paraphrase(
        self, texts: Iterable[str], labels: Iterable[Any] | None = None
    ) -> list[list[Paraphrase]]:
        """The new examples for each text. Without `fit`, these are all that it knows of a class."""
        if os.getpid() != _IMPORTER:  # a fork, which would wait for ever on its parent's threads
            torch.set_num_threads(1)
        examples = _examples(texts, labels)
        for text, label in examples:
            if text and self._labels and label is not None and label not in self._labels:
                raise ParalabError(
                    f"`fit` had no label {label}, but only such as {min(self._labels)}."
                )
        classes = self._classes if self._labels else _classes_of(examples)
        seen = ChainMap(dict.fromkeys(strict_key(text) for text, _ in examples), self._known)

        def is_new(text: str) -> bool:
            was_seen, seen[key] = (key := strict_key(text)) in seen, None
            return not was_seen

        results = []
        for number, start in enumerate(range(0, len(examples), BATCH)):
            batch = examples[start : start + BATCH]
            for found, _ in reword(self._model, batch, self._how, number, classes, seen):
                results.append([Paraphrase(text, score) for text, score in found if is_new(text)])
        return results

    def __call__(self, batch: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """Columns in and out. Each row is followed by its paraphrases, with its other values."""
        if not isinstance(batch, Mapping):
            raise ParalabError("A batch must be a dictionary of columns. Try `with_format(None)`.")
        if self.column not in batch:
            raise ParalabError(f"There is no column {self.column!r}, only {', '.join(batch)}.")
        if self.label not in (*batch, None) and (self._labels or self.label != "label"):
            raise ParalabError(f"There is no column {self.label!r}. Name the classes' with label=.")
        found = self.paraphrase(batch[self.column], batch.get(self.label or ""))
        columns = {name: list(batch[name]) for name in batch}
        rows = [row for row, new in enumerate(found) for _ in range(1 + len(new))]
        pairs = zip(columns[self.column], found, strict=True)
        texts = [text for old, new in pairs for text in (old, *(p.text for p in new))]
        more = {name: [values[row] for row in rows] for name, values in columns.items()}
        return more | {self.column: texts}

    def __getstate__(self) -> dict[str, Any]:
        """`datasets` names its cache by this, which has no models but all that they depend on."""
        names = ("_how", "column", "label", "_fitted")
        identity = {"_request": self._how.request, "_version": __version__}
        return {name: getattr(self, name) for name in names} | identity

    @cached_property
    def _model(self) -> Paraphraser:
        return methods.load(self._how.model, self._how.overrides)

    @cached_property
    def _classes(self) -> Classes | None:
        return _classes_of(self._fitted)

    @cached_property
    def _labels(self) -> set[str]:
        return {label for text, label in self._fitted if text and label is not None}

    @cached_property
    def _known(self) -> dict[str, None]:
        return dict.fromkeys(strict_key(text) for text, _ in self._fitted)


def _classes_of(examples: Sequence[Example]) -> Classes | None:
    return Classes(examples) if any(label is not None for _, label in examples) else None


def _examples(texts: Iterable[str], labels: Iterable[Any] | None) -> list[Example]:
    if isinstance(texts, str):
        raise ParalabError("Pass a list of texts, not one string; to `map`, pass batched=True.")
    texts = [text if isinstance(text, str) else "" for text in texts]
    labels = [None] * len(texts) if labels is None else list(labels)
    if len(labels) != len(texts):
        raise ParalabError(f"There are {len(texts):,} texts, but {len(labels):,} labels.")
    return list(map(Example, texts, map(as_label, labels)))
