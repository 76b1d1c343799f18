"""Paraphrasing in a translator's pieces: by the round trip, or by a subclass's own decoder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import torch

from paralab.data.words import split_words
from paralab.decoding import obstacles
from paralab.decoding.paraphraser import Paraphrase, Paraphraser
from paralab.decoding.search import Hypothesis, search
from paralab.decoding.selection import Candidate, select
from paralab.decoding.step import Stepper
from paralab.training.model_folder import ModelFolder
from paralab.training.recipe import build_settings
from paralab.translation.pieces import Masked
from paralab.translation.roundtrip import RoundTrip
from paralab.translation.settings import DecodingSettings, RoundTripSettings, TextSettings

log = logging.getLogger(__name__)

MAX_WORDS = 100
MAX_PIECES = 200
# Pieces that an output may have beyond its source's.
EXTRA_PIECES = 16


@dataclass(repr=False, eq=False)
class RoundTripModel(Paraphraser):
    trip: RoundTrip
    text: TextSettings
    decoding: DecodingSettings

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        text = folder.read_settings("text", TextSettings)
        return cls(RoundTrip.load(folder), text, folder.read_settings("decoding", DecodingSettings))

    @classmethod
    def pretrained(cls, overrides: dict[str, Any]) -> Self:
        decoding = build_settings(DecodingSettings, asdict(DecodingSettings()), overrides)
        return cls(RoundTrip.find(RoundTripSettings()), TextSettings(), decoding)

    def _decoder(self, texts: Sequence[str], generator: torch.Generator) -> tuple[Stepper, Any]:
        """What to search, and its input."""
        return self.trip.back, self.trip.back.read(self.trip.pivots(texts))

    @property
    def _translates(self) -> bool:
        return True

    def _rarity(self, word: str) -> float:
        return 1.0

    def _knows(self, word: str) -> bool:
        return self.trip.pieces.can_write(word)

    @property
    def _max_words(self) -> int:
        return MAX_WORDS

    def _obstacle(self, text: str) -> str | None:
        words = split_words(text := self.text.apply(text))
        if reason := obstacles.size(words, self._max_words) or obstacles.strangeness(
            words, self._knows
        ):
            return reason
        count = len(self.trip.pieces.encode([text])[0])
        too_long = f"it has {count} word pieces, and this model takes at most {MAX_PIECES}"
        return too_long if count > MAX_PIECES else None

    def _reword(
        self, texts: Sequence[str], n: int, generator: torch.Generator
    ) -> list[list[Paraphrase]]:
        for text in texts:
            if self.text.cut_to and len(text.split()) > self.text.cut_to:
                log.warning(
                    "This model reads only the first %d words of: %s", self.text.cut_to, text
                )
        texts = [self.text.apply(text) for text in texts]
        masked = [Masked(text, self.trip.pieces) for text in texts]
        sources = [mask.text for mask in masked]
        limits = torch.tensor([len(own) + EXTRA_PIECES for own in self.trip.pieces.encode(sources)])
        if self._translates:
            limits = self.trip.back.limits(limits)
        settings = self.decoding.search.widened(n)
        found = search(*self._decoder(sources, generator), limits, settings, generator)
        return [self._rank(*own) for own in zip(texts, masked, found, strict=True)]

    def _rank(self, text: str, masked: Masked, found: list[Hypothesis]) -> list[Paraphrase]:
        candidates, written = [], {}
        for hypothesis in reversed(found):  # of two spellings, the likelier is written last
            if output := masked.restore(self.trip.pieces.decode(hypothesis.tokens)):
                written[words := split_words(output)] = output
                candidates.append(Candidate(words, hypothesis.likelihood, None))
        ranked = select(split_words(text), candidates, self._rarity, self.decoding.selection)
        return [Paraphrase(written[candidate.words], candidate.score) for candidate in ranked]
