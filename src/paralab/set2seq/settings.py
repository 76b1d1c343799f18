"""set2seq's settings. The defaults train a small one from scratch; recipes/ has those of runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from paralab.config import StageSettings, require, require_at_least
from paralab.inference.settings import DecodingSettings, Preset
from paralab.models.transformer import NetworkSettings
from paralab.training.settings import RunSettings


@dataclass
class RoundTripSettings:
    """The translators.

    Args:
        model: What translates into the pivot language: a Hugging Face model's name or folder, or
            a run of `paralab train translator`.
        back: What translates back; null means the same.
        language: The language of the texts, as the prompt names it.
        pivot: The pivot language, as the prompt names it, or several with commas between.
        prompt: Goes before each text, with {source} and {target} filled in. With null, T5 models
            get their own and others get none.
    """

    model: str = "google/flan-t5-small"
    back: str | None = None
    language: str = "English"
    pivot: str = "German"
    prompt: str | None = None


@dataclass
class TextSettings:
    """What is done to each text, in training and in use.

    Args:
        lowercase: Put it in lower case.
        cut_to: Keep only this many words, as the set2seq paper does; null keeps all.
    """

    lowercase: bool = False
    cut_to: int | None = None

    def __post_init__(self) -> None:
        require_at_least(1, self)

    def apply(self, text: str) -> str:
        return " ".join((text.lower() if self.lowercase else text).split()[: self.cut_to])


@dataclass
class TripDecodingSettings(DecodingSettings):
    """How the trained model writes under the preset `best`. The others depart from this.

    Args:
        pivots: The most pivot languages to search from; null means all that the model has.
        blocking: The bonus, in log-probability, for a pair of words that the input lacks. The
            novelty says how many pairs may earn it. Only the first pivot is then searched, unless
            too few are found. Most of what this writes is wrong, so it acts only with a selector.
    """

    pivots: int | None = None
    blocking: float = 0.0

    def __post_init__(self) -> None:
        require(self.pivots is None or self.pivots >= 1, "pivots must be at least 1")
        require(0 <= self.blocking <= 20, "blocking must be from 0 to 20")

    def departures(self, preset: Preset) -> dict[str, Any]:
        changes = super().departures(preset) | ({} if preset == "best" else {"pivots": 1})
        # Unblocked, a narrower beam often holds only copies.
        return changes | ({"search.width": 8} if preset == "fast" and self.blocking else {})


@dataclass
class TranslatorSize:
    """The Transformer of each direction.

    Args:
        vocabulary: Pieces in the BPE that both languages share.
        max_pieces: The longest line to learn from.
        width: The size of each piece's vector.
        heads: Attention heads; they must divide the width.
        layers: Layers of the encoder, and of the decoder.
        feedforward: The inner size of each layer.
        dropout: The share of each layer's output that is dropped in training.
    """

    vocabulary: int = 4000
    max_pieces: int = 100
    width: int = 128
    heads: int = 4
    layers: int = 2
    feedforward: int = 384
    dropout: float = 0.0

    def __post_init__(self) -> None:
        require_at_least(1, self, but=["dropout"])
        require(0 <= self.dropout < 1, "dropout must be at least 0 and below 1")
        require(self.width % self.heads == 0, "heads must divide width")
        require(self.max_pieces <= 500, "max_pieces must be at most 500")


@dataclass
class TranslatorSettings(RunSettings):
    """Two translators, trained on the line-aligned files DATA.LANGUAGE and DATA.PIVOT.

    Args:
        language: The ending of the file in the language to paraphrase.
        pivot: The ending of its translation.
        text: What is done to each line.
        network: The size of both translators.
        stage: The training of each direction.
        decoding: How the trained model paraphrases by itself.
    """

    language: str = "en"
    pivot: str = "de"
    text: TextSettings = field(default_factory=TextSettings)
    network: TranslatorSize = field(default_factory=TranslatorSize)
    stage: StageSettings = field(default_factory=lambda: StageSettings(learning_rate=2e-3))
    decoding: TripDecodingSettings = field(default_factory=TripDecodingSettings)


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
        close_weight: λ at novelty 0. There nothing pushes the translator off its input, so the
            change must come from set2seq. With null, `weight`.
        close_checks: The candidates that the selector reads at novelty 0. Among many it finds the
            safest change, and not the likeliest. With null, `selection.checks`.
    """

    decoder: Decoder = "hybrid"
    combine: Literal["sum", "product"] = "product"
    weight: float = 1.0
    replacement: float | None = None
    close_weight: float | None = None
    close_checks: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.weight >= 0, "weight must be at least 0")
        require((self.close_weight or 0) >= 0, "close_weight must be at least 0")
        require(
            self.close_checks is None or self.close_checks >= 1, "close_checks must be at least 1"
        )
        require(0 <= (self.replacement or 0) <= 1, "replacement must be from 0 to 1")

    def departures(self, preset: Preset) -> dict[str, Any]:
        eq_3 = {"search.strategy": "greedy", "combine": "sum", "weight": 0.5}
        return super().departures(preset) | (eq_3 if preset == "paper" else {})


FLAN_T5 = "google/flan-t5-"  # all sizes have the same pieces
SIZES = ("width", "heads", "encoder_layers", "decoder_layers", "feedforward", "dropout")


def require_own_size(pretrained: object, network: NetworkSettings) -> None:
    resized = [key for key in SIZES if getattr(network, key) != getattr(NetworkSettings, key)]
    reason = f"a pretrained set2seq has its own {', '.join(resized)}; set pretrained to null"
    require(not (pretrained and resized), reason)


@dataclass
class Set2SeqSettings(RunSettings):
    """set2seq with back-translation.

    Args:
        text: What is done to each sentence.
        wordset: The word set constructor.
        pretrained: The T5 that set2seq starts from, by name or folder. It must have the
            translator's pieces. With null, set2seq is a small Transformer, trained from scratch.
        network: The size of that Transformer. Its vocabulary counts the translator's pieces.
        stage: Its training.
        translator: The translators.
        decoding: How the trained model writes.
    """

    text: TextSettings = field(default_factory=TextSettings)
    wordset: WordSetSettings = field(default_factory=WordSetSettings)
    pretrained: str | None = None
    network: NetworkSettings = field(default_factory=NetworkSettings)
    stage: StageSettings = field(default_factory=lambda: StageSettings(steps=1000))
    translator: RoundTripSettings = field(default_factory=RoundTripSettings)
    decoding: HybridSettings = field(default_factory=HybridSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_own_size(self.pretrained, self.network)

    @classmethod
    def starts_from_scratch(cls, given: Mapping[str, Any]) -> bool:
        if "pretrained" in given:
            return not given["pretrained"]
        translators = (given.get(f"translator.{key}") or FLAN_T5 for key in ("model", "back"))
        is_flan = all(str(name).startswith(FLAN_T5) for name in translators)
        own = ["translator.prompt", *(f"network.{key}" for key in SIZES)]
        return not is_flan or any(given.get(key) is not None for key in own)

    @property
    def protocol(self) -> str:
        return "set2seq"
