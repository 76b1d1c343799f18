"""Metrics that are added to a protocol's on request: those built on BERTScore, and a user's own."""

import inspect
import pkgutil
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from cachetools import LRUCache
from nltk import edit_distance
from torch import Tensor
from torchmetrics import Metric

from paralab.data.batching import map_by_length
from paralab.errors import ParalabError
from paralab.evaluation.metrics import Item, Mean, sentence_sacrebleu

# bert-score's choice for English.
ENCODER, LAYER = "FacebookAI/roberta-large@722cf37b1afa9454edce342e7895e588b6ff1d59", 17
PAIRS_AT_A_TIME = 256


class TokenMatcher:
    """BERTScore's F1 (Zhang et al. 2020), with no IDF weights and no rescaling."""

    def __init__(self, name: str, layer: int, prefix: str) -> None:
        from paralab.models.devices import best_device
        from paralab.models.pretrained import Pretrained

        source = Pretrained.find(name)
        self.tokenizer, self.prefix = source.tokenizer(), prefix
        self.model = source.model("AutoModelForMaskedLM").base_model
        self.model.encoder.layer = self.model.encoder.layer[:layer]
        self.model.to(best_device())
        self._known: LRUCache[tuple[str, str], float] = LRUCache(200_000)  # the metrics share them

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        found = {pair: self._known.get(pair) for pair in pairs}
        new = [pair for pair, value in found.items() if value is None]
        for start in range(0, len(new), PAIRS_AT_A_TIME):
            part = new[start : start + PAIRS_AT_A_TIME]
            texts = sorted({text for pair in part for text in pair})
            vectors = dict(zip(texts, map_by_length(self._encode, texts, 32), strict=True))
            for pair in part:
                found[pair] = self._known[pair] = _f1(*map(vectors.__getitem__, pair))
        return [found[pair] or 0.0 for pair in pairs]

    @torch.inference_mode()
    def _encode(self, texts: list[str]) -> list[Tensor]:
        spaced = [text.strip() and self.prefix + text.strip() for text in texts]
        tokens = self.tokenizer(
            spaced, padding=True, truncation=True, split_special_tokens=True, return_tensors="pt"
        ).to(self.model.device)
        states = F.normalize(self.model(**tokens).last_hidden_state, dim=-1)
        return [row[real == 1] for row, real in zip(states, tokens["attention_mask"], strict=True)]


def _f1(first: Tensor, second: Tensor) -> float:
    """The tokens that open and close a text can be matched, but seek no match themselves."""
    if min(len(first), len(second)) <= 2:
        return 0.0
    cosines = first @ second.T
    precision, recall = cosines[1:-1].amax(1).mean(), cosines[:, 1:-1].amax(0).mean()
    return float(2 * precision * recall / (precision + recall))


load_matcher = cache(TokenMatcher)


class BertScore(Mean):
    """Against each item's best reference."""

    prefix = " "  # with which RoBERTa reads the first word like any other

    def __init__(self, model: str = ENCODER, layer: int = LAYER, **options: Any) -> None:
        super().__init__(**options)
        self.model, self.layer = model, layer

    def others(self, item: Item) -> list[str]:
        return item.references

    def counts(self, items: Sequence[Item]) -> list[list[int]]:
        """In batches first, so that each `value` finds its pairs known."""
        counts = []
        for start in range(0, len(items), PAIRS_AT_A_TIME):
            part = items[start : start + PAIRS_AT_A_TIME]
            self._match([item.lower() if self.lowercase else item for item in part])
            counts += super().counts(part)
        return counts

    def value(self, item: Item) -> float:
        return max(self._match([item]))

    def _match(self, items: Sequence[Item]) -> list[float]:
        pairs = [(item.output, other) for item in items for other in self.others(item)]
        return load_matcher(self.model, self.layer, self.prefix)(pairs)


class SelfBertScore(BertScore):
    """Against the source."""

    needs_references = False

    def others(self, item: Item) -> list[str]:
        return [item.source]


class BertIBleu(SelfBertScore):
    """Niu et al. 2021: the harmonic mean of BERTScore, with weight 4, and 1 − self-BLEU."""

    def value(self, item: Item) -> float:
        alike, unlike = super().value(item), 1 - sentence_sacrebleu(item.output, item.source) / 100
        return 5 * alike * unlike / (4 * unlike + alike) if min(alike, unlike) > 1e-9 else 0.0


class ParaScore(BertScore):
    """Shen et al. 2022: BERTScore against the nearest of the source and the references, and a
    reward for changing up to 35% of the characters."""

    prefix = ""  # as in its authors' code

    def others(self, item: Item) -> list[str]:
        return [item.source, *item.references]

    def value(self, item: Item) -> float:
        changed = edit_distance(item.output, item.source) / max(
            len(item.output), len(item.source), 1
        )
        return super().value(item) + 0.05 * min(0.35, changed * 1.35 / 0.35 - 1)


class FreeParaScore(ParaScore):
    """Without the references."""

    needs_references = False

    def others(self, item: Item) -> list[str]:
        return [item.source]


NAMED: dict[str, type[BertScore]] = {
    "bertscore": BertScore,
    "self_bertscore": SelfBertScore,
    "bert_ibleu": BertIBleu,
    "parascore": ParaScore,
    "parascore_free": FreeParaScore,
}

# Each a name from NAMED, a Metric, or the import path of a Metric's class. A mapping names them.
Wanted = Sequence[str | Metric] | Mapping[str, str | Metric]


def resolve(wanted: Wanted) -> dict[str, Metric]:
    if isinstance(wanted, str | Metric):
        raise ParalabError("Pass a list of metrics, not one: metrics=[...].")
    named = wanted.items() if isinstance(wanted, Mapping) else ((None, one) for one in wanted)
    found = {}
    for name, one in named:
        metric = _made(one) if isinstance(one, str) else one
        if not isinstance(metric, Metric):
            raise ParalabError(f"{one} is not a torchmetrics Metric.")
        usual = (key for key, kind in NAMED.items() if type(metric) is kind)
        found[name or next(usual, type(metric).__name__)] = metric
    return found


def _made(name: str) -> Any:
    try:
        return (NAMED.get(name.lower().replace("-", "_")) or pkgutil.resolve_name(name))()
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ParalabError(
            f"Cannot make the metric {name} ({error}). Name one of {', '.join(NAMED)}, or a "
            "Metric's class that needs no arguments, such as torchmetrics.text.CHRFScore."
        ) from error


def require_usable(metrics: Mapping[str, Metric], has_references: bool) -> None:
    for name, metric in metrics.items():
        takes_sources = "sources" in inspect.signature(metric.update).parameters
        if getattr(metric, "needs_references", not takes_sources) and not has_references:
            raise ParalabError(
                f"{name} needs references. Give some, or use self_bertscore, bert_ibleu or "
                "parascore_free."
            )


def added_signature(metrics: Mapping[str, Metric]) -> str:
    """The encoders that the figures depend on, as the last fields of a signature."""
    used = {(m.model, m.layer) for m in metrics.values() if isinstance(m, BertScore)}
    return "".join(f"|bertscore:{Path(name.split('@')[0]).name}-L{n}" for name, n in sorted(used))


def measure(name: str, metric: Metric, items: Sequence[Item]) -> dict[str, float]:
    """A metric that is not ours has no counts to resample, and so gets no interval.

    Its `update` takes `outputs`, `sources` and perhaps `references`, as ours do. Or else it takes
    predictions and targets, as torchmetrics' do; some of those allow only one reference.
    """
    outputs, sources, references = map(list, zip(*items, strict=True))
    metric, parameters = metric.clone(), inspect.signature(metric.update).parameters
    metric.reset()
    if "sources" in parameters:
        metric.update(outputs, sources, *[references] * (len(parameters) > 2))
    else:
        takes_lists = re.search(r"(?i)(sequence|list)\[[\w.]*(sequence|list)\[", str(parameters))
        metric.update(outputs, references if takes_lists else [texts[0] for texts in references])
    result = metric.compute()
    parts = {f"{name}/{k}": v for k, v in result.items()} if isinstance(result, Mapping) else None
    return {
        k: float(torch.as_tensor(v).double().mean()) for k, v in (parts or {name: result}).items()
    }
