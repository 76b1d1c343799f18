"""ParaNMT, which is the round trip, and ParaBank, which forbids it one of the source's words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from paralab.baselines.closing import close
from paralab.baselines.settings import RoundTripBaseline
from paralab.data.dataset import Dataset
from paralab.data.sentence import Sentence
from paralab.data.words import fold, split_words
from paralab.decoding.banning import Banning
from paralab.decoding.candidates import Draw
from paralab.decoding.step import Stepper
from paralab.training.model_folder import ModelFolder
from paralab.training.opening import begin
from paralab.training.run import Run
from paralab.translation.model import RoundTripModel
from paralab.translation.roundtrip import RoundTrip

COUNTS = "counts.json"
BANNED_RANK = 3


@dataclass(repr=False, eq=False)
class ParaBank(RoundTripModel):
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

    def _draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        """Less any candidate that spells the word in other pieces."""
        draws = super()._draw(texts, n, seed)
        for text, (candidates, _) in zip(texts, draws, strict=True):
            word = fold(self.banned(self.text.apply(text)))
            candidates[:] = [c for c in candidates if word not in split_words(c.text)]
        return draws


def load(folder: ModelFolder) -> RoundTripModel:
    model = RoundTripModel.load(folder)
    if folder.method != "parabank":
        return model
    with folder.reading(COUNTS):
        counts = {word: int(count) for word, count in folder.read_json(COUNTS).items()}
    return ParaBank(model.trip, model.text, counts, decoding=model.decoding)


def train(settings: RoundTripBaseline, dataset: Dataset, run: Run) -> str | None:
    trip = RoundTrip.find(settings.translator)
    begin(run.method, settings.report_protocol, dataset, run)

    def write(folder: ModelFolder) -> None:
        folder.settings["text"] = asdict(settings.text)
        trip.save(folder, settings.bundle)
        if run.method == "parabank":
            counts = Counter(w for c in dataset.train for text in c for w in set(split_words(text)))
            folder.write_json(COUNTS, dict(sorted(counts.items())))

    return close(settings, dataset, run, write, load)
