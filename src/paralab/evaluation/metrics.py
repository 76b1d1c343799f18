"""Paraphrase metrics. Items reduce to integers that add up, so batches and processes agree.

BLEU comes in two kinds: sacrebleu's of a corpus, and the mean over sentences that UPSA reports.
"""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any, NamedTuple

import regex
import torch
from nltk import ngrams
from nltk.stem.porter import PorterStemmer
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from nltk.translate.meteor_score import meteor_score
from sacrebleu.metrics.bleu import BLEU
from torch import Tensor
from torchmetrics import Metric

from paralab.data.wordnet import load_wordnet
from paralab.errors import ParalabError
from paralab.text.words import strict_key

TOKENIZER = "13a"

# Only its counts are read, which effective_order leaves alone; without it, every call warns.
_SACREBLEU = BLEU(tokenize=TOKENIZER, effective_order=True)


class Item(NamedTuple):
    output: str
    source: str
    references: list[str]

    def lower(self) -> "Item":
        return Item(self.output.lower(), self.source.lower(), [r.lower() for r in self.references])


def checked_items(
    outputs: Sequence[str], sources: Sequence[str], references: Sequence[Sequence[str]] | None
) -> list[Item]:
    """Line the three up. A blank output counts as a copy, since it would escape self-BLEU. Blank
    references are dropped: they would lift BLEU's brevity penalty."""
    lists = [[] for _ in sources] if references is None else references
    if not len(outputs) == len(sources) == len(lists):
        raise ParalabError(
            f"There are {len(outputs)} outputs, {len(sources)} sources and {len(lists)} "
            "lists of references. Give one of each for every item, in the same order."
        )
    items = []
    for number, (output, source, texts) in enumerate(
        zip(outputs, sources, lists, strict=True), start=1
    ):
        if isinstance(texts, str):
            raise ParalabError(f"The references of item {number} are one string. Put it in a list.")
        kept = [text for text in texts if text.strip()]
        if not kept and references is not None:
            raise ParalabError(f"Item {number} has no reference. Give it one, or leave it out.")
        items.append(Item(output if output.strip() else source, source, kept))
    return items


def ibleu(bleu: float, self_bleu: float, weight: float) -> float:
    """Reward likeness to the references, and charge for likeness to the source."""
    return weight * bleu - (1 - weight) * self_bleu


class SummedMetric(Metric):
    """A figure computed from the sum, over all items, of `width` counts."""

    full_state_update = False
    is_differentiable = False
    needs_references = True
    width: int
    sums: Tensor

    def __init__(self, lowercase: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.lowercase = lowercase
        self.add_state("sums", torch.zeros(self.width, dtype=torch.long), dist_reduce_fx="sum")

    @abstractmethod
    def count(self, item: Item) -> list[int]: ...

    @abstractmethod
    def figure(self, sums: list[int]) -> float: ...

    def update(
        self,
        outputs: Sequence[str],
        sources: Sequence[str],
        references: Sequence[Sequence[str]] | None = None,
    ) -> None:
        """`references[i]` holds the references of item i, however many it has."""
        if references is None and self.needs_references:
            raise ParalabError(f"{type(self).__name__} needs references.")
        items = checked_items(outputs, sources, references if self.needs_references else None)
        self.sums += self.sums.new_tensor(self.counts(items)).reshape(-1, self.width).sum(dim=0)

    def counts(self, items: Sequence[Item]) -> list[list[int]]:
        return [self.count(item.lower() if self.lowercase else item) for item in items]

    def compute(self) -> Tensor:
        return torch.tensor(
            self.figure(self.sums.tolist()), dtype=torch.float64, device=self.sums.device
        )


class Bleu(SummedMetric):
    """sacrebleu's corpus BLEU against the references."""

    width = 10

    def count(self, item: Item) -> list[int]:
        return _bleu_counts(item.output, item.references)

    def figure(self, sums: list[int]) -> float:
        return _corpus_bleu(sums)


class SelfBleu(Bleu):
    """Corpus BLEU against the source."""

    needs_references = False

    def count(self, item: Item) -> list[int]:
        return _bleu_counts(item.output, [item.source])


class IBleu(SummedMetric):
    """iBLEU of the corpus, with `weight` on BLEU and the rest against self-BLEU."""

    width = 2 * Bleu.width

    def __init__(self, weight: float, lowercase: bool = False, **options: Any) -> None:
        super().__init__(lowercase, **options)
        self.weight = weight

    def count(self, item: Item) -> list[int]:
        return _bleu_counts(item.output, item.references) + _bleu_counts(item.output, [item.source])

    def figure(self, sums: list[int]) -> float:
        bleu, self_bleu = _corpus_bleu(sums[: Bleu.width]), _corpus_bleu(sums[Bleu.width :])
        return ibleu(bleu, self_bleu, self.weight)


class Ratio(SummedMetric):
    """`scale` times one sum over another, or 0 where there is nothing to divide by."""

    width = 2
    scale = 100

    def figure(self, sums: list[int]) -> float:
        part, whole = sums
        return self.scale * part / whole if whole else 0.0


class Mean(Ratio):
    """100 times the mean of a value that each item has."""

    # Fixed point: integers add up alike in any order, and not every device has float64.
    UNIT = 10**12

    @abstractmethod
    def value(self, item: Item) -> float: ...

    def count(self, item: Item) -> list[int]:
        return [round(self.value(item) * self.UNIT), self.UNIT]


class Meteor(Mean):
    """nltk's METEOR, each item against its best reference. It ignores case."""

    def value(self, item: Item) -> float:
        references = [_tokens(reference) for reference in item.references]
        return meteor_score(references, _tokens(item.output), wordnet=load_wordnet())


class Copies(Ratio):
    """The percentage of outputs that equal their source but for case, punctuation and spacing."""

    needs_references = False

    def count(self, item: Item) -> list[int]:
        return [int(strict_key(item.output) == strict_key(item.source)), 1]


class LengthRatio(Ratio):
    """All output tokens over all source tokens."""

    scale = 1
    needs_references = False

    def __init__(self, tokens: Callable[[str], list[str]] | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.tokens = tokens or _tokens

    def count(self, item: Item) -> list[int]:
        return [len(self.tokens(item.output)), len(self.tokens(item.source))]


def _tokens(text: str) -> list[str]:
    return _SACREBLEU.tokenizer(text.rstrip()).split()


def _bleu_counts(output: str, references: Sequence[str]) -> list[int]:
    """Matched 1- to 4-grams, all 1- to 4-grams, the output's length, the nearest reference's."""
    found = _SACREBLEU.sentence_score(output, references)
    return [*found.counts, *found.totals, found.sys_len, found.ref_len]


def sentence_sacrebleu(output: str, reference: str) -> float:
    return _SACREBLEU.sentence_score(output, [reference]).score


def _corpus_bleu(sums: list[int]) -> float:
    return BLEU.compute_bleu(sums[:4], sums[4:8], sums[8], sums[9], smooth_method="exp").score


# UPSA's scorer left tokenised outputs alone: an inner " ? " and the "'m" of "i 'm" were tokens.
_DROPPED = re.compile(r'(?<! )\?|\?(?! +\w)|[\-"\[\]{}]')
_APART = re.compile(r"'[st]\b|(?<= )'(?:m|d|ve|re|ll)\b|[()!.,;']")
_ALPHANUMERIC = regex.compile(r"[\p{Letter}\p{Mark}\p{Number}]+")
_stem = lru_cache(1 << 16)(PorterStemmer().stem)


def upsa_tokens(text: str) -> list[str]:
    return _APART.sub(r" \g<0> ", _DROPPED.sub(" ", text.lower())).split()


@lru_cache(maxsize=1 << 16)
def _sentence_bleu(output: str, references: tuple[str, ...]) -> float:
    smoothing = SmoothingFunction().method1
    return sentence_bleu(
        list(map(upsa_tokens, references)), upsa_tokens(output), smoothing_function=smoothing
    )


class SentenceBleu(Mean):
    """nltk's BLEU-4 with its first smoothing method."""

    def value(self, item: Item) -> float:
        return _sentence_bleu(item.output, tuple(item.references))


class SentenceSelfBleu(Mean):
    needs_references = False

    def value(self, item: Item) -> float:
        return _sentence_bleu(item.output, (item.source,))


class SentenceIBleu(Mean):
    def __init__(self, weight: float, **options: Any) -> None:
        super().__init__(**options)
        self.weight = weight

    def value(self, item: Item) -> float:
        bleu = _sentence_bleu(item.output, tuple(item.references))
        return ibleu(bleu, _sentence_bleu(item.output, (item.source,)), self.weight)


class Rouge(Mean):
    """ROUGE-N's F1, averaged over the references. torchmetrics' takes the best one."""

    def __init__(self, order: int, **options: Any) -> None:
        super().__init__(**options)
        self.order = order

    def value(self, item: Item) -> float:
        output, *references = map(self._ngrams, [item.output, *item.references])
        return fmean(
            2 * (output & reference).total() / max(1, output.total() + reference.total())
            for reference in references
        )

    def _ngrams(self, text: str) -> Counter[tuple[str, ...]]:
        words = _ALPHANUMERIC.findall(text.lower())
        return Counter(ngrams([_stem(w) if len(w) > 3 else w for w in words], self.order))
