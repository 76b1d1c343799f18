"""What labels tell of a paraphrase: whether it stays in its class."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from paralab.inference.paraphraser import Paraphrase
from paralab.models.pretrained import Pretrained, SentenceVectors
from paralab.text.slots import without_labels

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODED_TOGETHER = 1024


class Classes:
    """For each class, the mean of its examples' sentence vectors."""

    def __init__(self, examples: Iterable[tuple[str, Hashable]], encoder: str = ENCODER) -> None:
        self._encoder = SentenceVectors(Pretrained.find(encoder))
        sums = defaultdict[Hashable, Any](float)
        labelled = ((text, label) for text, label in examples if text and label is not None)
        while batch := list(islice(labelled, ENCODED_TOGETHER)):
            texts, labels = zip(*batch, strict=True)
            for label, vector in zip(labels, self._vectors(texts), strict=True):
                sums[label] += vector
        self._numbers = {label: number for number, label in enumerate(sums)}
        self._centroids = F.normalize(torch.stack([*sums.values()])) if sums else torch.empty(0)

    @property
    def count(self) -> int:
        return len(self._numbers)

    def staying(self, text: str, label: Hashable, found: Sequence[Paraphrase]) -> list[Paraphrase]:
        """Less those that are nearer to another class than to their own.

        A class that the original is nearer to as well does not count. Vectors go by topic, and
        so know little of some labels, such as a sentiment.
        """
        cosines = self._vectors([text, *(p.text for p in found)]) @ self._centroids.T
        nearer = cosines > cosines[:, self._numbers[label], None]
        strays = (nearer[1:] & ~nearer[0]).any(1).tolist()
        return [paraphrase for paraphrase, is_out in zip(found, strays, strict=True) if not is_out]

    def _vectors(self, texts: Iterable[str]) -> Tensor:
        return self._encoder(list(map(without_labels, texts)))
