"""How a trained model writes: its search, its selection, and the presets that change them."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, get_args

from paralab.config import require

Preset = Literal["paper", "fast", "best"]
PRESETS = get_args(Preset)
Precision = Literal["auto", "int8", "bfloat16", "float32"]

SELECTOR = "cross-encoder/nli-deberta-v3-base@6c749ce3425cd33b46d187e45b92bbf96ee12ec7"
# Without a selector, the words in common are all that speaks for a candidate's meaning.
FAST_FAITHFULNESS = 0.5
# The bar for an output that was not picked from many. People pass nine in ten of those above it.
FAIR_SCORE = 0.75


@dataclass
class SearchSettings:
    """The search for candidates.

    Args:
        strategy: How each next word is chosen. dips is a beam that seeks variety.
        width: The beam's size, or the number of samples. Greedy search has one candidate.
        temperature: Below 1, sampling favours the likeliest words more.
        length_penalty: Beams are ranked by log-probability over length to this power.
        runtime: With ctranslate2, that library runs a pretrained model's greedy and beam search,
            on a CPU and in 8 bits. Any search that is steered, or that set2seq joins, stays in
            torch.
        fidelity: For dips, the weight of closeness to the input, against that variety.
    """

    strategy: Literal["greedy", "beam", "sample", "dips"] = "beam"
    width: int = 8
    temperature: float = 1.0
    length_penalty: float = 1.0
    runtime: Literal["torch", "ctranslate2"] = "torch"
    fidelity: float = 0.5

    def __post_init__(self) -> None:
        require(1 <= self.width <= 256, "width must be from 1 to 256")
        require(self.temperature > 0, "temperature must be above 0")
        require(0 <= self.fidelity <= 1, "fidelity must be from 0 to 1")

    def widened(self, width: int) -> Self:
        return replace(self, width=max(self.width, width))


@dataclass
class SelectionSettings:
    """The choice among candidates.

    Args:
        enabled: With false, the search's own best outputs are returned, unless they are copies.
        novelty: From 0, which stays close to the input, to 1, which changes all that it can.
        min_faithfulness: The least share of words, weighted by rarity, that must be the input's.
        selector: The Hugging Face model, as NAME, NAME@REVISION or a folder, that checks each
            candidate. The default is adapted to people's ratings of meaning and grammar. Any
            other must find entailment both ways. With null, none is asked.
        min_score: The least estimate, by the default selector, that a reader would accept it.
            It is high, since among many candidates some wrong one will have a fair score.
        min_entailment: The least probability of entailment, by any other selector.
        checks: How many of a sentence's candidates it reads, or else twice as many as are wanted.
    """

    enabled: bool = True
    novelty: float = 0.5
    min_faithfulness: float = 0.0
    selector: str | None = SELECTOR
    min_score: float = 0.9
    min_entailment: float = 0.5
    checks: int = 20

    def __post_init__(self) -> None:
        for name in ("novelty", "min_faithfulness", "min_score", "min_entailment"):
            require(0 <= getattr(self, name) <= 1, f"{name} must be from 0 to 1")
        require(self.checks >= 1, "checks must be at least 1")


@dataclass
class DecodingSettings:
    """How the trained model writes under the preset `best`. The others depart from this.

    Args:
        search: The search for candidates.
        selection: The choice among them.
        precision: The number format of the pretrained models, the selector among them. auto is
            int8 on an x86 CPU, and float32 elsewhere. In bfloat16, a sentence's result can depend
            on those beside it.
    """

    search: SearchSettings = field(default_factory=SearchSettings)
    selection: SelectionSettings = field(default_factory=SelectionSettings)
    precision: Precision = field(default="auto", kw_only=True)

    def departures(self, preset: Preset) -> dict[str, Any]:
        """What a preset changes, by dotted name. A method adds its paper's own settings."""
        quick = {"search.strategy": "beam", "search.width": 4, "selection.selector": None}
        faithful = max(self.selection.min_faithfulness, FAST_FAITHFULNESS)
        return {
            "best": {},
            "fast": quick | {"selection.min_faithfulness": faithful},
            "paper": quick | {"selection.enabled": False},
        }[preset]


@dataclass
class GeneratorDecodingSettings(DecodingSettings):
    """How the trained model writes under the preset `best`. The others depart from this.

    Args:
        search: The search without a draft.
        beam: The width of a beam search without a draft, beside that search. It finds the likely
            outputs that sampling misses. With 0, there is none.
        first_beam: The width of a beam that is tried first, for each paraphrase wanted, if that is
            narrower than the search. The search is then only for what it leaves short.
    """

    search: SearchSettings = field(default_factory=lambda: SearchSettings("sample", 32, 0.7))
    beam: int = 8
    first_beam: int = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        require(0 <= self.beam <= 256, "beam must be from 0 to 256")
        require(self.first_beam >= 0, "first_beam must be at least 0")

    def narrowed(self, n: int) -> Self | None:
        """With only the first beam, if there is one for `n` paraphrases."""
        width, search = n * self.first_beam, self.search
        if search.strategy == "beam" and 0 < width < search.width:
            return replace(self, search=replace(search, width=width), beam=0)
        return None

    def departures(self, preset: Preset) -> dict[str, Any]:
        changes: dict[str, Any] = {} if preset == "best" else {"beam": 0}
        if self.search.strategy == "dips":  # it is a method of its own, which no preset undoes
            changes["search.strategy"] = "dips"
        return super().departures(preset) | changes


@dataclass
class PromptedDecodingSettings(GeneratorDecodingSettings):
    """How a model that is named hf:NAME writes.

    Args:
        prompt: What a sequence-to-sequence model reads before each sentence, or the instruction
            to any other. With null, the usual one.
    """

    search: SearchSettings = field(default_factory=lambda: SearchSettings(width=4))
    beam: int = 0
    prompt: str | None = None
