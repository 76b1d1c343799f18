"""A rulebook with no generator: RULER's phrase rules and their trials, and nothing more."""

from dataclasses import dataclass, field

from paralab.config import require
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.selector import load_rate
from paralab.inference.settings import Preset
from paralab.ruler.rewriter import Rewriter
from paralab.ruler.rewriter import load as load
from paralab.ruler.settings import RewritingSettings, TrialSettings
from paralab.ruler.trials import tried_rules
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings


@dataclass
class Settings(BaselineSettings):
    """A rulebook that paraphrases by itself.

    Args:
        report_preset: The preset that it is scored with.
        trials: How its rules are found and tried.
        decoding: How it writes.
    """

    report_preset: Preset = "best"
    trials: TrialSettings = field(default_factory=lambda: TrialSettings(reads=500))
    decoding: RewritingSettings = field(default_factory=lambda: RewritingSettings(rules=8))

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.trials.reads >= 1, "trials.reads must be at least 1")


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    rate = load_rate(settings.decoding.selection.selector, settings.decoding.precision)
    with run.clock.timing("rulebook"):
        rules = tried_rules(data, rate, settings.trials)
    return finish(Rewriter(rules, decoding=settings.decoding), data, run)
