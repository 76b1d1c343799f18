"""How a generator is trained, and how it writes."""

from dataclasses import dataclass, field
from typing import Any

from paralab.decoding.settings import DecodingSettings, Preset, SearchSettings
from paralab.settings import require
from paralab.training.settings import StageSettings


@dataclass
class GeneratorSettings(StageSettings):
    """A generator's stage.

    Args:
        pretrained: A Hugging Face sequence-to-sequence model to fine-tune, by name or folder.
            With null, a Transformer of the size in `network` learns from scratch.
        fine_tuning_rate: Takes the place of learning_rate for a pretrained model.
        pieces: How many of the commonest pieces it can write, beside those of its input.
        dropout: Fine-tune it with its own dropout, which pays only after several passes.
    """

    pretrained: str | None = None
    fine_tuning_rate: float = 2e-4
    pieces: int = 6000
    dropout: bool = False


@dataclass
class WriterDecodingSettings(DecodingSettings):
    """How the trained model writes under the preset `best`. The others depart from this.

    Args:
        search: The search without a draft.
        beam: The width of a beam search without a draft, beside that search. It finds the likely
            outputs that sampling misses. With 0, there is none.
    """

    search: SearchSettings = field(default_factory=lambda: SearchSettings("sample", 32, 0.7))
    beam: int = 8

    def __post_init__(self) -> None:
        require(0 <= self.beam <= 256, "beam must be from 0 to 256")

    def departures(self, preset: Preset) -> dict[str, Any]:
        own: dict[str, Any] = {} if preset == "best" else {"beam": 0}
        if self.search.strategy == "dips":  # it is a method of its own, which no preset undoes
            own["search.strategy"] = "dips"
        return super().departures(preset) | own
