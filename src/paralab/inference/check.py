"""`paralab.check`: the guard and the selector, on anyone's outputs."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice, zip_longest

from paralab.errors import ParalabError
from paralab.inference.guard import MAX_SENTENCE_CHARACTERS, Guard
from paralab.inference.selector import calibrated, load_selector
from paralab.inference.settings import FAIR_SCORE, SELECTOR, SelectionSettings
from paralab.text.slots import slot_fault, without_labels
from paralab.text.spellings import recased, respelled
from paralab.text.words import alphanumeric_key

PAIRS_AT_A_TIME = 512


@dataclass(frozen=True)
class Check:
    source: str
    output: str
    accepted: bool
    score: float  # the estimate that a reader would accept it, from 0 to 1
    reason: str | None  # why it is not accepted

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def to_text(self) -> str:
        verdict = "accepted" if self.accepted else f"refused: {self.reason}"
        return f"{self.source}\n  {self.output}  [{self.score:.2f}, {verdict}]"


def check(
    sources: Iterable[str],
    outputs: Iterable[str],
    keep: Sequence[str] = (),
    min_score: float = FAIR_SCORE,
) -> Iterator[Check]:
    """Each output's meaning and grammar, by the checks of the preset `best`, as a stream.

        [verdict] = paralab.check(["I have an apple."], ["I have a apple."])

    Args:
        sources: The original texts.
        outputs: Anyone's rewording of each. Whether it is reworded at all is not asked.
        keep: Phrases that must stay as they are, where a source has them.
        min_score: The least estimate that a reader would accept an output.
    """
    if any(isinstance(texts, str) for texts in (sources, outputs)):
        raise ParalabError("Pass lists of texts, not one string: check([source], [output]).")
    if not isinstance(keep, list | tuple) or not all(
        isinstance(x, str) and x.strip() and len(x) <= MAX_SENTENCE_CHARACTERS for x in keep
    ):
        raise ParalabError(
            f"keep must be a list of texts of 1 to {MAX_SENTENCE_CHARACTERS:,} characters."
        )
    return _checks(_aligned(sources, outputs), keep, SelectionSettings(min_score=min_score))


def _aligned(sources: Iterable[str], outputs: Iterable[str]) -> Iterator[tuple[str, str]]:
    for number, pair in enumerate(zip_longest(sources, outputs), start=1):
        if not all(isinstance(text, str) for text in pair):
            raise ParalabError(
                f"Each source needs one output, as strings. Pair {number} is {pair}."
            )
        yield pair


def _checks(
    pairs: Iterator[tuple[str, str]], keep: Sequence[str], settings: SelectionSettings
) -> Iterator[Check]:
    while batch := list(islice(pairs, PAIRS_AT_A_TIME)):
        readable = [pair for pair in batch if not _unreadable(*pair)]
        plain = (map(without_labels, pair) for pair in readable)
        cased = [(source, recased(source, text)) for source, text in plain]
        ratings = dict(zip(readable, load_selector(SELECTOR)(cased, settings), strict=True))
        for source, output in batch:
            score, doubt, *_ = ratings.get((source, output)) or (0.0, _unreadable(source, output))
            fault = _fault(source, output, keep) if score else None
            if fault:
                score = min(score, calibrated("refused", [math.log(score / (1 - score))]))
            yield Check(source, output, not (fault or doubt), score, fault or doubt)


def _fault(source: str, output: str, keep: Sequence[str]) -> str | None:
    old, new = without_labels(source), without_labels(output)
    return slot_fault(source, output) or Guard(old, keep).fault(respelled(old, new, keep))


def _unreadable(source: str, output: str) -> str | None:
    for name, text in [("the source", source), ("it", output)]:
        if len(text) > MAX_SENTENCE_CHARACTERS:
            return f"{name} has over {MAX_SENTENCE_CHARACTERS:,} characters"
        if not alphanumeric_key(text):
            return f"{name} has no words"
    return None
