"""set2seq's settings. The defaults are sized for the sample; recipes/ has those for real data."""

from dataclasses import dataclass, field
from typing import Any, Literal

from paralab.decoding.settings import Preset
from paralab.nets.settings import NetworkSettings
from paralab.settings import require, require_at_least
from paralab.training.settings import RunSettings, StageSettings
from paralab.translation.settings import RoundTripSettings, TextSettings, TripDecodingSettings

Decoder = Literal["hybrid", "set2seq", "roundtrip"]


@dataclass
class WordSetSettings:
    """The word set constructor.

    Args:
        keywords: Keep the words that are not stop words, or those that IDF or TextRank puts first.
        share: The share of the words that IDF and TextRank keep.
        stopwords: With safe, negations and other words that carry meaning stay. With all they go.
        synonyms: With common, a word's usual sense, in words that the corpus uses, and never for
            a name, a number or a stop word. With forms, those and the corpus's other words of
            the same stem. With all, every sense, as in the paper's code.
        replacement: The chance that a word gives way to a synonym. With null, the word is as
            likely as each synonym, as in the paper.
        positions: Let the encoder see the words' order, as in the paper's ablation.
        stand_ins: The share of the sentences that are also learned with stand-ins for their
            rarest words, as an input has for what the translator cannot spell.
    """

    keywords: Literal["stopwords", "idf", "textrank"] = "stopwords"
    share: float = 0.5
    stopwords: Literal["safe", "all"] = "safe"
    synonyms: Literal["common", "forms", "all"] = "common"
    replacement: float | None = 0.1
    positions: bool = False
    stand_ins: float = 0.1

    def __post_init__(self) -> None:
        require(0 < self.share <= 1, "share must be above 0 and at most 1")
        require(0 <= self.stand_ins <= 1, "stand_ins must be from 0 to 1")
        require(0 <= (self.replacement or 0) <= 1, "replacement must be from 0 to 1")


@dataclass
class HybridSettings(TripDecodingSettings):
    """How the trained model writes under the preset `best`. The others depart from this.

    Args:
        decoder: Both decoders together, or either alone.
        combine: Add their probabilities, as Eq. 3 does, or multiply them, as the paper's code does.
        weight: λ, the weight of set2seq against the translator's 1.
        replacement: The chance that an input's word gives way to a synonym. With null, as in
            training.
    """

    decoder: Decoder = "hybrid"
    combine: Literal["sum", "product"] = "product"
    weight: float = 1.0
    replacement: float | None = None

    def __post_init__(self) -> None:
        require_at_least(1, self, but=["weight", "replacement"])
        require(self.weight >= 0, "weight must be at least 0")
        require(0 <= (self.replacement or 0) <= 1, "replacement must be from 0 to 1")

    def departures(self, preset: Preset) -> dict[str, Any]:
        eq_3 = {"search.strategy": "greedy", "combine": "sum", "weight": 0.5}
        return super().departures(preset) | (eq_3 if preset == "paper" else {})


@dataclass
class Set2SeqSettings(RunSettings):
    """set2seq with back-translation.

    Args:
        text: What is done to each sentence.
        wordset: The word set constructor.
        network: The size of set2seq. Its vocabulary counts the translator's pieces.
        stage: Its training.
        translator: The translators.
        decoding: How the trained model writes.
    """

    text: TextSettings = field(default_factory=TextSettings)
    wordset: WordSetSettings = field(default_factory=WordSetSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    stage: StageSettings = field(default_factory=lambda: StageSettings(steps=1000))
    translator: RoundTripSettings = field(default_factory=RoundTripSettings)
    decoding: HybridSettings = field(default_factory=HybridSettings)
