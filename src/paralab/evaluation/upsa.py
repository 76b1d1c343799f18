"""The metrics of UPSA and of the set2seq paper: means over sentences, on UPSA's tokens."""

import re
from collections import Counter
from functools import lru_cache
from statistics import fmean
from typing import Any

import regex
from nltk import ngrams
from nltk.stem.porter import PorterStemmer
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from paralab.evaluation.metrics import Item, Mean, ibleu

# Its scorer left tokenised outputs alone, so an inner " ? " and the "'m" of "i 'm" were tokens.
_DROPPED = re.compile(r'(?<! )\?|\?(?! +\w)|[\-"\[\]{}]')
_APART = re.compile(r"'[st]\b|(?<= )'(?:m|d|ve|re|ll)\b|[()!.,;']")
_ALPHANUMERIC = regex.compile(r"[\p{Letter}\p{Mark}\p{Number}]+")
_stem = lru_cache(1 << 16)(PorterStemmer().stem)


def tokens(text: str) -> list[str]:
    return _APART.sub(r" \g<0> ", _DROPPED.sub(" ", text.lower())).split()


class SentenceBleu(Mean):
    """nltk's BLEU-4 with its first smoothing method."""

    def value(self, item: Item) -> float:
        return _bleu(item.output, tuple(item.references))


class SentenceSelfBleu(Mean):
    def value(self, item: Item) -> float:
        return _bleu(item.output, (item.source,))


class SentenceIBleu(Mean):
    def __init__(self, weight: float, **options: Any) -> None:
        super().__init__(**options)
        self.weight = weight

    def value(self, item: Item) -> float:
        bleu = _bleu(item.output, tuple(item.references))
        return ibleu(bleu, _bleu(item.output, (item.source,)), self.weight)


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


@lru_cache(maxsize=1 << 16)
def _bleu(output: str, references: tuple[str, ...]) -> float:
    smoothing = SmoothingFunction().method1
    return sentence_bleu(
        list(map(tokens, references)), tokens(output), smoothing_function=smoothing
    )
