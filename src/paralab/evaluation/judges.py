"""Whether each output kept the meaning, was reworded and is fluent. iBLEU tells none of these.

The judge only measures. Nothing in paralab trains on its word or selects by it, and it cannot be
named as a selector, since it has no label of entailment.
"""

import logging
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from paralab.errors import ParalabError
from paralab.evaluation.results import Record
from paralab.inference.selector import TextPairs, calibrated
from paralab.text.english import reworded_share
from paralab.text.sentence import Sentence
from paralab.text.words import strict_key

if TYPE_CHECKING:
    from paralab.models.rater import Rater

log = logging.getLogger(__name__)

# Ends a signature. It rises with any change to a verdict: in the adapter, its calibration, or here.
JUDGES = "|judges:2"
LEAST_EDITS = 0.25  # of the longer side's words


def judged(records: Sequence[Record], required: bool = True) -> list[Record]:
    """Unless verdicts are `required`, a judge that cannot give them costs only a warning."""
    try:
        found = verdicts([(record.source, record.output) for record in records])
    except ParalabError as error:
        if required:
            raise
        log.warning("%s\nThese scores say nothing of meaning or grammar.", error)
        return list(records)
    return [r._replace(verdict=verdict) for r, verdict in zip(records, found, strict=True)]


def verdicts(pairs: TextPairs) -> list[dict[str, bool]]:
    changed = [pair for pair in pairs if strict_key(pair[0]) != strict_key(pair[1])]
    rated = dict(zip(changed, logits(changed), strict=True)) if changed else {}
    results = []
    for pair in pairs:
        meaning, grammar = rated.get(pair, (None, None))
        verdict = {
            "kept": meaning is None or calibrated("kept", [meaning]) >= 0.5,
            "reworded": is_reworded(*pair),
            "fluent": grammar is None or calibrated("fluent", [grammar]) >= 0.5,
        }
        results.append(verdict | {"good": all(verdict.values())})
    return results


def is_reworded(source: str, output: str) -> bool:
    return reworded_share(source, output) >= LEAST_EDITS


def logits(pairs: TextPairs) -> list[list[float]]:
    """Of meaning and of grammar. A system that writes in lower case loses nothing by it."""
    from paralab.models.rater import MAX_TOKENS

    judge = load_judge()
    cased = [(source, Sentence(source).recase(Sentence(output))) for source, output in pairs]
    if long := [source for source, output in cased if not judge.takes(source, output)]:
        raise ParalabError(
            f"The judge takes a source and its output of up to {MAX_TOKENS} tokens together, and "
            f"one pair is longer: {long[0][:60]!r}. Leave it out, or score with --no-judge."
        )
    return judge.recall(cased, task="judging")


@cache
def load_judge() -> "Rater":
    from paralab.models.rater import Adapter, Rater  # transformers takes seconds to load

    try:
        return Rater.load(Adapter.named("judge"))
    except ParalabError as error:
        raise ParalabError(f"{error} It is the judge, which --no-judge does without.") from error
