"""Named ways to score paraphrases, and the signature that tells which scores compare."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import nltk
import sacrebleu
from torchmetrics import Metric, MetricCollection

from paralab.data.wordnet import load_wordnet
from paralab.errors import ParalabError
from paralab.evaluation.added_metrics import (
    Wanted,
    added_signature,
    measure,
    require_usable,
    resolve,
)
from paralab.evaluation.bootstrap import Tally, tally
from paralab.evaluation.metrics import (
    TOKENIZER,
    Bleu,
    Copies,
    IBleu,
    Item,
    LengthRatio,
    Meteor,
    Rouge,
    SelfBleu,
    SentenceBleu,
    SentenceIBleu,
    SentenceSelfBleu,
    SummedMetric,
    checked_items,
    upsa_tokens,
)


@dataclass(frozen=True)
class Protocol:
    name: str
    ibleu_weight: float
    lowercase: bool
    meteor: bool
    upsa: bool = False  # UPSA's tokens, BLEU by the sentence, and ROUGE

    def prepare(self) -> None:
        """Get what scoring will need, so that a long run can fail before it starts."""
        if self.meteor:
            load_wordnet()

    def metrics(self, **options: Any) -> MetricCollection:
        """Fresh metrics, named as in `score`. The `options` are those of torchmetrics' `Metric`."""
        # Compute groups would tie together, for good, metrics whose first counts happen to agree.
        return MetricCollection(dict(self._metrics(**options)), compute_groups=False)

    def tally(self, items: Sequence[Item]) -> dict[str, Tally]:
        """Of items without references, the figures that need none."""
        usable = {
            k: m
            for k, m in self._metrics().items()
            if items[0].references or not m.needs_references
        }
        return tally(usable, items)

    def _metrics(self, **options: Any) -> dict[str, SummedMetric]:
        options["lowercase"] = self.lowercase
        return {
            "ibleu": (SentenceIBleu if self.upsa else IBleu)(self.ibleu_weight, **options),
            "bleu": (SentenceBleu if self.upsa else Bleu)(**options),
            "self_bleu": (SentenceSelfBleu if self.upsa else SelfBleu)(**options),
            **({"meteor": Meteor(**options)} if self.meteor else {}),
            **({f"rouge{n}": Rouge(n, **options) for n in (1, 2)} if self.upsa else {}),
            "copies": Copies(**options),
            "length_ratio": LengthRatio(upsa_tokens if self.upsa else None, **options),
        }

    def signature(self, items: Sequence[Item]) -> str:
        """All that a score depends on, apart from the outputs."""
        data = json.dumps([(item.source, sorted(item.references)) for item in items])
        fields = {
            "protocol": self.name,
            "weight": self.ibleu_weight,
            "case": "lower" if self.lowercase else "mixed",
            "tok": "upsa" if self.upsa else TOKENIZER,
            "data": hashlib.sha256(data.encode()).hexdigest()[:8],
            "items": len(items),
        }
        fields |= {"nltk": nltk.__version__} if self.upsa else {"sacrebleu": sacrebleu.__version__}
        if self.meteor:
            fields |= {"nltk": nltk.__version__, "wordnet": load_wordnet().get_version()}
        return "|".join(f"{name}:{value}" for name, value in fields.items())


PROTOCOLS = {
    protocol.name: protocol
    for protocol in [
        Protocol("ruler", ibleu_weight=0.7, lowercase=True, meteor=True),
        Protocol("ruler-cased", ibleu_weight=0.7, lowercase=False, meteor=True),
        Protocol("hrq", ibleu_weight=0.8, lowercase=True, meteor=False),
        Protocol("set2seq", ibleu_weight=0.9, lowercase=True, meteor=False, upsa=True),
    ]
}


def get_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise ParalabError(f"There is no protocol {name!r}. Choose from: {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name]


def score(
    outputs: Sequence[str],
    sources: Sequence[str],
    references: Sequence[Sequence[str]] | None = None,
    protocol: str = "ruler",
    metrics: Wanted = (),
) -> dict[str, Any]:
    """The protocol's figures, their `intervals`, `items`, `signature`, and Copy's as `copy`.

    `references[i]` holds the references of item i, however many it has. A blank output counts as
    a copy, and `missing` is their number. With no references there are only the figures that need
    none. `metrics` are added to the protocol's: "bertscore" and its kin, or any other Metric.
    """
    chosen = get_protocol(protocol)
    items = checked_items(outputs, sources, references)
    if not items:
        raise ParalabError("There is nothing to score. Give at least one item.")

    copies, added = [item._replace(output=item.source) for item in items], resolve(metrics)
    return {
        **figures(*measured(chosen, added, items)),
        "items": len(items),
        "missing": sum(not output.strip() for output in outputs),
        "signature": chosen.signature(items) + added_signature(added),
        "copy": figures(*measured(chosen, added, copies)),
    }


def measured(
    protocol: Protocol, added: Mapping[str, Metric], items: Sequence[Item]
) -> tuple[dict[str, Tally], dict[str, float]]:
    """The figures that have counts, and those of a user's metrics, which have none."""
    require_usable(added, bool(items[0].references))
    ours = {name: metric for name, metric in added.items() if isinstance(metric, SummedMetric)}
    others = (measure(name, metric, items) for name, metric in added.items() if name not in ours)
    return protocol.tally(items) | tally(ours, items), {k: v for f in others for k, v in f.items()}


def figures(tallies: Mapping[str, Tally], others: Mapping[str, float] = {}) -> dict[str, Any]:
    intervals = {name: counts.interval for name, counts in tallies.items()}
    values = {name: counts.value for name, counts in tallies.items()}
    return values | {"intervals": intervals} | ({"added": dict(others)} if others else {})
