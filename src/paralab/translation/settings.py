"""Which translators make the round trip, and how one is trained."""

from dataclasses import dataclass, field
from typing import Any

from paralab.decoding.settings import DecodingSettings, Preset
from paralab.settings import require, require_at_least
from paralab.training.settings import RunSettings, StageSettings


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
    """

    pivots: int | None = None

    def __post_init__(self) -> None:
        require_at_least(1, self)

    def departures(self, preset: Preset) -> dict[str, Any]:
        return super().departures(preset) | ({} if preset == "best" else {"pivots": 1})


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
