"""What a user gets for a text."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

from paralab.decoding.candidates import Candidate
from paralab.decoding.paragraph import Paragraph

NOTHING_FOUND = "the model found no acceptable paraphrase"


@dataclass(frozen=True)
class Paraphrase:
    text: str
    score: float  # the ranking value, from 0 to 1
    rule: str | None = None


class Answer(NamedTuple):
    source: str
    paraphrases: list[Paraphrase]
    shortfall: str | None  # why there are fewer paraphrases than were asked for, or partial ones

    @classmethod
    def of(cls, paragraph: Paragraph, outcomes: Sequence[list[Candidate] | str], n: int) -> Self:
        """`outcomes` has each sentence's paraphrases, or the reason why it has none.

        The k-th paraphrase takes each sentence's k-th, or else its last.
        """
        reasons = {i: own for i, own in enumerate(outcomes, start=1) if isinstance(own, str)}
        if len(reasons) == len(outcomes):
            return cls(paragraph.text, [], reasons[1])
        options = [
            [Candidate(sentence, 0.0)] if isinstance(own, str) else own
            for sentence, own in zip(paragraph.sentences, outcomes, strict=True)
        ]
        paraphrases = []
        for k in range(max(map(len, options))):
            texts, scores, rules, _ = zip(*(own[: k + 1][-1] for own in options), strict=True)
            rule = " :: ".join(dict.fromkeys(filter(None, rules))) or None
            paraphrases.append(Paraphrase(paragraph.join(texts), sum(scores) / len(scores), rule))
        notes = [f"sentence {i} is left as it was: {reason}" for i, reason in reasons.items()]
        if len(paraphrases) < n:
            notes.append(f"the model found only {len(paraphrases)} of {n} paraphrases")
        return cls(paragraph.text, paraphrases, "; ".join(notes) or None)

    def to_json(self) -> str:
        paraphrases = [asdict(paraphrase) for paraphrase in self.paraphrases]
        return json.dumps({"source": self.source, "paraphrases": paraphrases})

    def to_text(self) -> str:
        """The source, and beneath it each paraphrase with its rule."""
        lines = [f"  {p.text}" + (f"  [{p.rule}]" if p.rule else "") for p in self.paraphrases]
        return "\n".join([self.source, *lines])
