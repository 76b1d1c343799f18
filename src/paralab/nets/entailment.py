"""A pretrained classifier of whether one sentence follows from another."""

from collections.abc import Sequence
from itertools import chain

import torch

from paralab.errors import ParalabError
from paralab.nets.devices import best_device, quickest_dtype
from paralab.nets.pretrained import Pretrained

KIND = "AutoModelForSequenceClassification"
BATCH_SIZE = 32


class Entailment:
    def __init__(self, source: Pretrained, exact: bool = False) -> None:
        """Unless it must be `exact`, it computes in bfloat16 where that is quicker."""
        device = best_device()
        self.tokenizer = source.tokenizer()
        self.model = source.model(KIND)
        self.model.to(device, torch.float32 if exact else quickest_dtype(device))
        labels = {name.lower(): i for i, name in self.model.config.id2label.items()}
        if "entailment" not in labels:
            raise ParalabError(
                f"{source.location} has no label named entailment. Name a model that was trained "
                "for natural language inference."
            )
        self._label = labels["entailment"]

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The probability that the first of each pair entails the second."""
        ordered = sorted(set(pairs), key=lambda pair: (len("".join(pair)), pair))
        batches = (ordered[i : i + BATCH_SIZE] for i in range(0, len(ordered), BATCH_SIZE))
        found = dict(zip(ordered, chain.from_iterable(map(self._measure, batches)), strict=True))
        return [found[pair] for pair in pairs]

    @torch.inference_mode()
    def _measure(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        tokens = self.tokenizer(
            *map(list, zip(*pairs, strict=True)),
            padding=True,
            truncation=True,
            split_special_tokens=True,  # a user's "</s>" stays text
            return_tensors="pt",
            verbose=False,
        )
        logits = self.model(**tokens.to(self.model.device)).logits
        return logits.float().softmax(-1)[:, self._label].tolist()
