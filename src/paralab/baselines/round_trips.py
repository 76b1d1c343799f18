"""ParaNMT, which is the round trip, and ParaBank, which forbids it one of the source's words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.search import State, Stepper
from paralab.inference.selection import Draw
from paralab.model_folder import ModelFolder
from paralab.set2seq import roundtrip
from paralab.set2seq.roundtrip import RoundTrip, RoundTripParaphraser
from paralab.set2seq.settings import RoundTripSettings, TextSettings, TripDecodingSettings
from paralab.text.sentence import Sentence
from paralab.text.words import fold, split_words
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings


@dataclass
class Settings(BaselineSettings):
    """The round trip. Nothing is trained.

    Args:
        text: What is done to each sentence.
        translator: The translators.
        decoding: How the model writes.
    """

    text: TextSettings = field(default_factory=TextSettings)
    translator: RoundTripSettings = field(default_factory=RoundTripSettings)
    decoding: TripDecodingSettings = field(default_factory=TripDecodingSettings)


Phrases = Sequence[Sequence[int]]


class BanningState(NamedTuple):
    inner: State
    phrases: list[Phrases]  # for each row
    written: list[tuple[int, ...]]

    def select(self, rows: Tensor) -> Self:
        phrases, written = ([part[row] for row in rows.tolist()] for part in self[1:])
        return type(self)(self.inner.select(rows), phrases, written)


class Banning:
    """A decoder that never completes some phrases.

    Its source is the inner model's, and each input's banned phrases.
    """

    def __init__(self, model: Stepper) -> None:
        self.model, self.start_token, self.end_token = model, model.start_token, model.end_token

    def encode(self, source: tuple[Any, list[Phrases]]) -> BanningState:
        return BanningState(self.model.encode(source[0]), source[1], [()] * len(source[1]))

    def step(self, tokens: Tensor, state: BanningState) -> tuple[Tensor, BanningState]:
        log_probabilities, inner = self.model.step(tokens, state.inner)
        written = [(*past, new) for past, new in zip(state.written, tokens.tolist(), strict=True)]
        for row, (past, phrases) in enumerate(zip(written, state.phrases, strict=True)):
            for *opening, last in filter(None, phrases):
                if past[len(past) - len(opening) :] == tuple(opening):
                    log_probabilities[row, last] = -torch.inf
        return log_probabilities, BanningState(inner, state.phrases, written)


COUNTS = "counts.json"
BANNED_RANK = 3


@dataclass(repr=False, eq=False)
class ParaBank(RoundTripParaphraser):
    counts: dict[str, int]  # the training sentences that have each word

    def banned(self, text: str) -> str:
        """The word of third-highest IDF, as it is written; or the last, if there are fewer."""
        words = {fold(word): word for word in Sentence(text).written if word.isalpha()}
        rarest = sorted(words, key=lambda word: self.counts.get(word, 0))[:BANNED_RANK]
        return words[rarest[-1]] if rarest else ""

    def _decoder(self, texts: Sequence[str], language: str, seed: int) -> tuple[Stepper, Any]:
        translator, source = super()._decoder(texts, language, seed)
        forms = [{w, w.lower(), w.capitalize()} - {""} for w in map(self.banned, texts)]
        phrases = [list(map(self.trip.pieces.of_word, spellings)) for spellings in forms]
        return Banning(translator), (source, phrases)

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        """Less any candidate that spells the word in other pieces."""
        draws = super().draw(texts, n, seed)
        for text, (candidates, _) in zip(texts, draws, strict=True):
            word = fold(self.banned(self.text.apply(text)))
            candidates[:] = [c for c in candidates if word not in split_words(c.text)]
        return draws

    def write_to(self, folder: ModelFolder) -> None:
        super().write_to(folder)
        folder.write_json(COUNTS, dict(sorted(self.counts.items())))


def load(folder: ModelFolder) -> RoundTripParaphraser:
    model = roundtrip.load(folder)
    if folder.method != "parabank":
        return model
    with folder.reading(COUNTS):
        counts = {word: int(count) for word, count in folder.read_json(COUNTS).items()}
    return ParaBank(model.trip, model.text, counts, decoding=model.decoding)


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    text, decoding = settings.text, settings.decoding
    trip = RoundTrip.find(settings.translator, decoding.precision)
    if run.method != "parabank":
        return finish(RoundTripParaphraser(trip, text, decoding=decoding), data, run)
    counts = Counter(w for c in data.dataset.train for t in c for w in set(split_words(t)))
    return finish(ParaBank(trip, text, counts, decoding=decoding), data, run)
