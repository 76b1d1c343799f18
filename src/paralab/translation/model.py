"""Paraphrasing in a translator's pieces: by the round trip, or by a subclass's own decoder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Self

import torch

from paralab.data.words import split_words
from paralab.decoding import obstacles
from paralab.decoding.candidates import Candidate, Draw
from paralab.decoding.paraphraser import Paraphraser
from paralab.decoding.search import search
from paralab.decoding.settings import SearchSettings, SelectionSettings
from paralab.decoding.step import Stepper
from paralab.nets.devices import best_device
from paralab.settings import build_settings
from paralab.training.model_folder import ModelFolder
from paralab.translation.roundtrip import RoundTrip
from paralab.translation.settings import RoundTripSettings, TextSettings, TripDecodingSettings
from paralab.translation.translator import Translator

log = logging.getLogger(__name__)

MAX_WORDS = 100
MAX_PIECES = 200
# Pieces that an output may have beyond its source's.
EXTRA_PIECES = 16

# The model named "roundtrip". Where one pivot loses the meaning, another often keeps it. The trip
# through English itself changes little, but keeps a word that every translation drops.
UNTRAINED = RoundTripSettings("google/flan-t5-base", pivot="German, Spanish, French, English")
UNTRAINED_DECODING = TripDecodingSettings(
    SearchSettings(width=6), SelectionSettings(min_entailment=0.9)
)


@dataclass(repr=False, eq=False)
class RoundTripModel(Paraphraser):
    trip: RoundTrip
    text: TextSettings
    decoding: TripDecodingSettings = field(kw_only=True)

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        text = folder.read_settings("text", TextSettings)
        return cls(
            RoundTrip.load(folder), text, decoding=folder.read_decoding(TripDecodingSettings)
        )

    @classmethod
    def pretrained(cls, overrides: dict[str, Any]) -> Self:
        decoding = build_settings(TripDecodingSettings, asdict(UNTRAINED_DECODING), overrides)
        return cls(RoundTrip.find(UNTRAINED), TextSettings(), decoding=decoding)

    def _decoder(self, texts: Sequence[str], language: str, seed: int) -> tuple[Stepper, Any]:
        """What to search, and its input."""
        return self.trip.back, self.trip.read(texts, language, self.decoding.search)

    @property
    def _translates(self) -> bool:
        return True

    def _can_write(self, word: str) -> bool:
        return self.trip.pieces.can_write(self.text.apply(word))

    def _is_ordinary(self, word: str) -> bool:
        return len(self.trip.pieces.of_word(word)) == 1  # a name in lower case falls to pieces

    def _knows(self, word: str) -> bool:
        return self._can_write(word)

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

    def _draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        for text in texts:
            if self.text.cut_to and len(text.split()) > self.text.cut_to:
                log.warning(
                    "This model reads only the first %d words of: %s", self.text.cut_to, text
                )
        texts, pieces = [self.text.apply(text) for text in texts], self.trip.pieces
        limits = torch.tensor([len(own) + EXTRA_PIECES for own in pieces.encode(texts)])
        limits = limits.to(best_device())
        if self._translates:
            limits = self.trip.back.limits(limits)
        settings = self.decoding.search.widened(n)
        candidates: list[list[Candidate]] = [[] for _ in texts]
        for language in self.trip.languages[: self.decoding.pivots if self._translates else 1]:
            decoder, source = self._decoder(texts, language, seed)
            searching = (
                decoder.search if isinstance(decoder, Translator) else partial(search, decoder)
            )
            found = searching(source, limits, settings, torch.Generator().manual_seed(seed))
            for own, hypotheses in zip(candidates, found, strict=True):
                own += (Candidate(pieces.decode(h.tokens), h.likelihood) for h in hypotheses)
        return [Draw.of(own) for own in candidates]
