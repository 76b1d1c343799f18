"""The last check of a candidate, by a model, and the estimate that a reader would accept it."""

import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from paralab.errors import ParalabError
from paralab.inference.settings import Precision, SelectionSettings
from paralab.text.english import reworded_share, wording
from paralab.text.words import STOPWORDS

OTHER_MEANING, BAD_GRAMMAR = "it may mean something else", "it may be ungrammatical"

TextPairs = Sequence[tuple[str, str]]  # each a source and an output


class Rating(NamedTuple):
    score: float  # the estimate that a reader would accept the output
    fault: str | None
    entailment: float | None = None  # what a selector that was not adapted goes by


Selector = Callable[[TextPairs, SelectionSettings], list[Rating]]
Rate = Callable[[TextPairs], list[float]]  # a selector's own belief in each pair, from 0 to 1


def calibrated(name: str, features: Sequence[float]) -> float:
    """A logistic regression that experiments/raters/calibrate.py has fitted to people's ratings."""
    bias, *weights = _calibrations()[name]
    return _sigmoid(bias + sum(w * x for w, x in zip(weights, features, strict=True)))


@cache
def _calibrations() -> dict[str, list[float]]:
    return json.loads((files("paralab.models") / "raters" / "calibration.json").read_bytes())


def _sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def overlap_features(source: str, output: str) -> list[float]:
    """The share of the source's content words that is lost, of the output's that is new, and of
    all words that is changed."""
    old, new = (Counter(w for w in wording(t) if w not in STOPWORDS) for t in (source, output))
    shares = [(a - b).total() / max(1, a.total()) for a, b in [(old, new), (new, old)]]
    return [*shares, reworded_share(source, output)]


def overlap_score(source: str, output: str) -> float:
    """What can be estimated of an output that passes the guard, with no model."""
    return calibrated("overlap", overlap_features(source, output))


def by_overlap(pairs: TextPairs, settings: SelectionSettings) -> list[Rating]:
    """Stands in for a selector, and refuses nothing."""
    return [Rating(overlap_score(*pair), None) for pair in pairs]


def joint_logit(meaning: float, grammar: float) -> float:
    """The log-odds of both."""
    return -math.log(math.exp(-meaning) + math.exp(-grammar) + math.exp(-meaning - grammar))


def load_selector(name: str, precision: Precision = "auto") -> Selector:
    """The model that our adapter was fitted to is a rater. Any other is asked for entailment."""
    return _selector(name, precision)  # a cache tells a default from the same value given


@lru_cache(maxsize=2)
def _selector(name: str, precision: Precision) -> Selector:
    from paralab.inference.runtime import convert, number_format  # torch is slow
    from paralab.models.pretrained import CLASSIFIER, Entailment, Pretrained
    from paralab.models.rater import Adapter, Rater

    number_format(precision)
    try:
        source, adapter = Pretrained.find(name), Adapter.named("selector")
        base = source.model(CLASSIFIER), source.tokenizer()
        if adapter.fits(base[0]):
            rater = Rater.load(adapter, base=base)
            convert(rater.encoder, precision)
            return lambda pairs, settings: [
                _rated(logits, settings) if rater.takes(*pair) else Rating(0.0, "it is too long")
                for pair, logits in zip(pairs, rater.recall(pairs), strict=True)
            ]
        entails = Entailment(source)
        convert(entails.model, precision)
    except ParalabError as error:
        raise ParalabError(
            f"{error} It is the selector, which --preset fast does without."
        ) from error

    def both_ways(pairs: TextPairs, settings: SelectionSettings) -> list[Rating]:
        least = list(map(min, entails(pairs), entails([pair[::-1] for pair in pairs])))
        faults = (OTHER_MEANING if p < settings.min_entailment else None for p in least)
        return list(map(Rating, (overlap_score(*pair) for pair in pairs), faults, least))

    return both_ways


def load_rate(name: str | None, precision: Precision = "auto") -> Rate:
    """For a training that checks its rules or its pairs."""
    if not name:
        raise ParalabError("Checking rules or pairs needs a --decoding.selection.selector.")
    selector = load_selector(name, precision)

    def rate(pairs: TextPairs) -> list[float]:
        ratings = selector(pairs, SelectionSettings())
        return [r.score if r.entailment is None else r.entailment for r in ratings]

    return rate


def _rated(logits: Sequence[float], settings: SelectionSettings) -> Rating:
    meaning, grammar = logits
    score = calibrated("selector", [joint_logit(meaning, grammar)])
    fault = BAD_GRAMMAR if grammar < meaning else OTHER_MEANING
    return Rating(score, fault if score < settings.min_score else None)
