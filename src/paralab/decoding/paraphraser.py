"""What a trained model is to its users, whatever the method."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from paralab.errors import ParalabError

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

TEXTS_IN_A_BATCH = 32
MAX_PARAPHRASES = 50


@dataclass(frozen=True)
class Paraphrase:
    text: str
    score: float  # the ranking value, from 0 to 1
    rule: str | None = None


class Answer(NamedTuple):
    source: str
    paraphrases: list[Paraphrase]
    shortfall: str | None  # why there are fewer paraphrases than were asked for

    def to_json(self) -> str:
        paraphrases = [asdict(paraphrase) for paraphrase in self.paraphrases]
        return json.dumps({"source": self.source, "paraphrases": paraphrases})

    def to_text(self) -> str:
        """The source, and beneath it each paraphrase with its rule."""
        lines = [f"  {p.text}" + (f"  [{p.rule}]" if p.rule else "") for p in self.paraphrases]
        return "\n".join([self.source, *lines])


class Paraphraser(ABC):
    def paraphrase(self, texts: Iterable[str], n: int = 1, seed: int = 0) -> list[list[Paraphrase]]:
        """Up to `n` paraphrases of each text, best first. `seed` repeats any sampling.

        Where there are fewer, a warning on the `paralab` logger says why.
        """
        results = []
        for number, answer in enumerate(self.answers(texts, n, seed), start=1):
            if answer.shortfall:
                log.warning("Input %d: %s.", number, answer.shortfall)
            results.append(answer.paraphrases)
        return results

    def answers(self, texts: Iterable[str], n: int = 1, seed: int = 0) -> Iterator[Answer]:
        """An answer for each text, in order, reading only a batch ahead."""
        import torch

        if isinstance(texts, str):
            raise ParalabError("Pass a list of texts, not one string: paraphrase([text]).")
        if not 1 <= n <= MAX_PARAPHRASES:
            raise ParalabError(f"Ask for 1 to {MAX_PARAPHRASES} paraphrases, not {n}.")
        generator = torch.Generator().manual_seed(seed % 2**64)
        remaining = iter(texts)
        while batch := list(islice(remaining, TEXTS_IN_A_BATCH)):
            if odd := [text for text in batch if not isinstance(text, str)]:
                raise ParalabError(f"Each text must be a string, but one is {odd[0]!r}.")
            obstacles = [self._obstacle(text) for text in batch]
            clear = [text for text, obstacle in zip(batch, obstacles, strict=True) if not obstacle]
            ranked = iter(self._reword(clear, n, generator) if clear else ())
            for text, obstacle in zip(batch, obstacles, strict=True):
                found = [] if obstacle else next(ranked)[:n]
                yield Answer(text, found, obstacle or _shortfall(len(found), n))

    @abstractmethod
    def _obstacle(self, text: str) -> str | None:
        """Why this model cannot reword `text`, if it cannot."""

    @abstractmethod
    def _reword(
        self, texts: Sequence[str], n: int, generator: "torch.Generator"
    ) -> list[list[Paraphrase]]:
        """Distinct paraphrases of each text, best first; `n` of them are wanted."""


def _shortfall(found: int, wanted: int) -> str | None:
    if found == 0:
        return "the model found no acceptable paraphrase"
    return f"the model found only {found} of {wanted} paraphrases" if found < wanted else None
