"""ParaNMT, which is the round trip, and ParaBank, which forbids it one of the source's words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from paralab.baselines.closing import close
from paralab.baselines.settings import RoundTripBaseline
from paralab.data.dataset import Dataset
from paralab.inference.search import State, Stepper
from paralab.inference.selection import Draw
from paralab.model_folder import ModelFolder
from paralab.set2seq.roundtrip import RoundTrip, RoundTripParaphraser
from paralab.text.sentence import Sentence
from paralab.text.words import fold, split_words
from paralab.training.report import start
from paralab.training.run import Run

Phrases = Sequence[Sequence[int]]


class BanningState(NamedTuple):
    inner: State
    phrases: list[Phrases]  # for each row
    written: list[tuple[int, ...]]

    def select(self, rows: Tensor) -> Self:
        phrases, written = ([own[row] for row in rows.tolist()] for own in self[1:])
        return type(self)(self.inner.select(rows), phrases, written)


class Banning:
    """Its source is the inner model's, and each input's banned phrases."""

    def __init__(self, model: Stepper) -> None:
        self.model, self.start_token, self.end_token = model, model.start_token, model.end_token

    def encode(self, source: tuple[Any, list[Phrases]]) -> BanningState:
        return BanningState(self.model.encode(source[0]), source[1], [()] * len(source[1]))

    def step(self, tokens: Tensor, state: BanningState) -> tuple[Tensor, BanningState]:
        log_probabilities, inner = self.model.step(tokens, state.inner)
        written = [(*own, new) for own, new in zip(state.written, tokens.tolist(), strict=True)]
        for row, (own, phrases) in enumerate(zip(written, state.phrases, strict=True)):
            for *opening, last in filter(None, phrases):
                if own[len(own) - len(opening) :] == tuple(opening):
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
        phrases = [list(map(self.trip.pieces.of_word, own)) for own in forms]
        return Banning(translator), (source, phrases)

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        """Less any candidate that spells the word in other pieces."""
        draws = super().draw(texts, n, seed)
        for text, (candidates, _) in zip(texts, draws, strict=True):
            word = fold(self.banned(self.text.apply(text)))
            candidates[:] = [c for c in candidates if word not in split_words(c.text)]
        return draws


def load(folder: ModelFolder) -> RoundTripParaphraser:
    model = RoundTripParaphraser.load(folder)
    if folder.method != "parabank":
        return model
    with folder.reading(COUNTS):
        counts = {word: int(count) for word, count in folder.read_json(COUNTS).items()}
    return ParaBank(model.trip, model.text, counts, decoding=model.decoding)


def train(settings: RoundTripBaseline, dataset: Dataset, run: Run) -> str | None:
    trip = RoundTrip.find(settings.translator)
    start(run.method, settings.report_protocol, dataset, run)

    def write(folder: ModelFolder) -> None:
        folder.settings["text"] = asdict(settings.text)
        trip.save(folder, settings.bundle)
        if run.method == "parabank":
            counts = Counter(w for c in dataset.train for text in c for w in set(split_words(text)))
            folder.write_json(COUNTS, dict(sorted(counts.items())))

    return close(settings, dataset, run, write, load)
