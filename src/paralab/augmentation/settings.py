"""How texts are reworded, and the translation experiment's settings."""

from dataclasses import dataclass, field

from paralab.decoding.paraphraser import MAX_PARAPHRASES, Options
from paralab.decoding.settings import Preset
from paralab.settings import require
from paralab.training.settings import RunSettings, StageSettings
from paralab.translation.settings import TranslatorSize

NMT = "augment-nmt"


@dataclass
class Rewording:
    """The paraphrases to add.

    Args:
        model: A run folder, its model/, or the word roundtrip.
        n: The most paraphrases of each text.
        seed: Repeats any sampling.
        sample: Draw each paraphrase apart, by sampling, from a word set of its own.
        balance: Write each original n times.
        preset: How candidates are chosen.
        novelty: From 0, which stays close to the input, to 1. With null, the model's own.
        keep: Phrases that must stay as they are.
        decoding: The model's settings to override, each as NAME=VALUE.
    """

    model: str = "runs/set2seq-common"
    n: int = 10
    seed: int = 0
    sample: bool = True
    balance: bool = True
    preset: Preset = "paper"
    novelty: float | None = None
    keep: list[str] = field(default_factory=list)
    decoding: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(1 <= self.n <= MAX_PARAPHRASES, f"n must be from 1 to {MAX_PARAPHRASES}")
        require(all("=" in own for own in self.decoding), "decoding must list NAME=VALUE")

    @property
    def originals(self) -> int:
        return self.n if self.balance else 1

    @property
    def options(self) -> Options:
        return {"preset": self.preset, "novelty": self.novelty, "keep": self.keep}

    @property
    def overrides(self) -> dict[str, str]:
        sampling = {"search.strategy": "sample"}
        if self.preset == "paper":  # which would give the likeliest of several samples
            sampling["search.width"] = "1"
        return (sampling if self.sample else {}) | dict(own.split("=", 1) for own in self.decoding)


@dataclass
class NmtSettings(RunSettings):
    """Two translators from DATA.SOURCE to DATA.TARGET: one learns from paraphrased targets too.

    Args:
        source: The ending of the file to translate from.
        target: The ending of the file to translate into, which is the one that is paraphrased.
        pairs: How many training pairs to take, at random; null takes all.
        valid: The name of the validation files, without their ending, in the folder of DATA.
            With null, pairs of DATA are held out.
        test: The same for the test files.
        rewording: The paraphrases to add.
        tagged: Start the source of each paraphrase with a tag, so that the translator learns from
            the paraphrases without writing like them.
        network: The size of both translators.
        stage: The training of each. A checkpoint is made at each validation.
        averaged: How many of the last checkpoints to score.
    """

    source: str = "de"
    target: str = "en"
    pairs: int | None = None
    valid: str | None = None
    test: str | None = None
    rewording: Rewording = field(default_factory=Rewording)
    tagged: bool = False
    network: TranslatorSize = field(default_factory=TranslatorSize)
    stage: StageSettings = field(
        default_factory=lambda: StageSettings(learning_rate=2e-3, validations=20)
    )
    averaged: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.source != self.target, "source and target must differ")
        require(not self.wandb.log_model, "wandb.log_model must be false, as no model is saved")
        require(
            self.averaged <= min(self.stage.validations, self.stage.steps),
            "averaged must be at most stage.validations, and at most stage.steps",
        )
