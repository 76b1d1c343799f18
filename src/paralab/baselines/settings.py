"""The baselines' settings. The defaults are sized for the sample; recipes/ has the real ones."""

from dataclasses import dataclass, field
from typing import Literal

from paralab.config import StageSettings, require, require_at_least
from paralab.inference.settings import (
    DecodingSettings,
    GeneratorDecodingSettings,
    Preset,
    SearchSettings,
)
from paralab.models.separator import SeparatorSettings
from paralab.models.transformer import NetworkSettings
from paralab.ruler.settings import BetaSettings, RuleDecodingSettings
from paralab.set2seq.settings import RoundTripSettings, TextSettings, TripDecodingSettings
from paralab.training.settings import RunSettings


@dataclass
class BaselineSettings(RunSettings):
    """A baseline.

    Args:
        report_preset: The preset that it is scored with. Under paper, nothing is added to it.
        report_protocol: The protocol that it is scored under.
        decoding: How the trained model writes.
    """

    report_items: int = 200
    report_preset: Preset = "paper"
    report_protocol: Literal["ruler", "ruler-cased", "hrq", "set2seq"] = "ruler"
    decoding: DecodingSettings = field(default_factory=DecodingSettings)


@dataclass
class NearestDecodingSettings(DecodingSettings):
    """How the model chooses. Of the search's settings, only the width applies.

    Args:
        min_cosine: How near a sentence must be to count as a paraphrase.
    """

    min_cosine: float = 0.8

    def __post_init__(self) -> None:
        require(0 <= self.min_cosine <= 1, "min_cosine must be from 0 to 1")


@dataclass
class NearestSettings(BaselineSettings):
    """The training sentences that are nearest in meaning. It needs no pairs.

    Args:
        encoder: The Hugging Face model, by name or folder, whose mean token is a sentence's vector.
        decoding: How the model chooses.
    """

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    decoding: NearestDecodingSettings = field(default_factory=NearestDecodingSettings)


@dataclass
class GeneratorBaseline(BaselineSettings):
    """A network that learns from pairs.

    Args:
        network: Its size.
        stage: Its training.
        decoding: How the trained model writes.
    """

    network: NetworkSettings = field(default_factory=NetworkSettings)
    stage: StageSettings = field(default_factory=StageSettings)
    decoding: GeneratorDecodingSettings = field(default_factory=GeneratorDecodingSettings)


@dataclass
class TransformerSettings(GeneratorBaseline):
    """A Transformer.

    Args:
        copying: Give it a copy gate. Without one, it cannot write a word outside its vocabulary.
    """

    copying: bool = True


@dataclass
class DipsDecodingSettings(GeneratorDecodingSettings):
    """How the trained model writes."""

    search: SearchSettings = field(default_factory=lambda: SearchSettings("dips", 8))
    beam: int = 0


@dataclass
class DipsSettings(TransformerSettings):
    """A Transformer that decodes by DiPS."""

    decoding: DipsDecodingSettings = field(default_factory=DipsDecodingSettings)


@dataclass
class BagSettings:
    """The latent bag of words.

    Args:
        words: How many words it holds.
        neighbours: How many distributions over words each source word predicts.
    """

    words: int = 11
    neighbours: int = 3

    def __post_init__(self) -> None:
        require_at_least(1, self)


@dataclass
class LbowSettings(GeneratorBaseline):
    """LBoW.

    Args:
        bag: The latent bag of words.
    """

    bag: BagSettings = field(default_factory=BagSettings)


@dataclass
class SeparatorBaseline(GeneratorBaseline):
    """SEPARATOR.

    Args:
        separator: Its bottleneck.
    """

    stage: StageSettings = field(default_factory=lambda: StageSettings(1500, learning_rate=2e-3))
    separator: SeparatorSettings = field(default_factory=SeparatorSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.separator.quantised_width(self.network)


@dataclass
class AutoencoderSettings(SeparatorBaseline):
    """SEPARATOR's network with no exemplar and no bottleneck but its one vector."""

    separator: SeparatorSettings = field(default_factory=lambda: SeparatorSettings("none"))


@dataclass
class VaeSettings(SeparatorBaseline):
    """SEPARATOR's network with no exemplar, and a Gaussian vector."""

    separator: SeparatorSettings = field(default_factory=lambda: SeparatorSettings("gaussian"))


@dataclass
class VqVaeSettings(SeparatorBaseline):
    """SEPARATOR's network with no exemplar, and a quantised vector."""

    separator: SeparatorSettings = field(
        default_factory=lambda: SeparatorSettings("quantised", groups=16)
    )


@dataclass
class HardMatchSettings(BaselineSettings):
    """RULER with no learner: every shared word is a placeholder, and iBLEU scores the rules.

    Args:
        min_support: Clusters that a rule must be drawn from.
        sample: Pairs that it is scored on.
        catch_alls: Keep rules whose left side matches almost anything.
        network: The size of PG_β.
        beta: PG_β's stage.
        separator: The network that beta.separator asks for.
        decoding: How the trained model writes.
    """

    min_support: int = 2
    sample: int = 32
    catch_alls: bool = False
    network: NetworkSettings = field(default_factory=NetworkSettings)
    beta: BetaSettings = field(
        default_factory=lambda: BetaSettings(500, learning_rate=3e-3, hints="best", hinted=1.0)
    )
    separator: SeparatorSettings = field(default_factory=SeparatorSettings)
    decoding: RuleDecodingSettings = field(default_factory=RuleDecodingSettings)


@dataclass
class RoundTripBaseline(BaselineSettings):
    """The round trip. Nothing is trained.

    Args:
        text: What is done to each sentence.
        translator: The translators.
        decoding: How the model writes.
    """

    text: TextSettings = field(default_factory=TextSettings)
    translator: RoundTripSettings = field(default_factory=RoundTripSettings)
    decoding: TripDecodingSettings = field(default_factory=TripDecodingSettings)


@dataclass
class EditingSettings(DecodingSettings):
    """How the trained model edits. Of the search's settings, none applies.

    Args:
        steps: Edits to try on each sentence.
        shortlist: The words that the language models offer for a gap.
        keyword_power: The power on the similarity of the keywords.
        temperature: UPSA's, at the first step. It falls to 0.
        max_bleu: CGMH's output is its first sentence with at most this BLEU against the input.
    """

    steps: int = 100
    shortlist: int = 10
    keyword_power: float = 8.0
    temperature: float = 0.03
    max_bleu: float = 0.55

    def __post_init__(self) -> None:
        require_at_least(0, self)
        require(1 <= self.shortlist <= 100, "shortlist must be from 1 to 100")


@dataclass
class EditorSettings(BaselineSettings):
    """CGMH or UPSA, which learn only two language models, from unpaired sentences.

    Args:
        network: Their size. Of the layers, those of the decoder count.
        embeddings: A Hugging Face model whose word vectors are used, frozen. With null, they
            are learned.
        stage: Their training.
        decoding: How the trained model edits.
    """

    network: NetworkSettings = field(default_factory=NetworkSettings)
    embeddings: str | None = None
    stage: StageSettings = field(default_factory=StageSettings)
    decoding: EditingSettings = field(default_factory=EditingSettings)
