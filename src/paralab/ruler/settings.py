"""RULER's settings. The defaults are sized for the sample; experiments/ has recipes for Quora."""

from dataclasses import dataclass, field
from typing import Literal

from paralab.decoding.settings import SearchSettings, SelectionSettings
from paralab.nets.settings import NetworkSettings
from paralab.settings import require, require_at_least
from paralab.training.settings import RunSettings, StageSettings


@dataclass
class EvaluatorSettings:
    """The rule evaluator.

    Args:
        c_min: Matching pairs that give a rule full coverage, and that it is tried on.
        tau: The fall in loss per word that counts as help.
        catch_alls: Let rules such as `$1 $2 -> $2 $1` earn a reward, as the paper does.
        cache_size: The most losses to remember.
    """

    c_min: int = 16
    tau: float = 0.2
    catch_alls: bool = False
    cache_size: int = 1_000_000

    def __post_init__(self) -> None:
        require_at_least(1, self, but=["tau"])
        require(self.tau >= 0, "tau must be at least 0")


@dataclass
class LearnerSettings(StageSettings):
    """The rule learner's stage.

    Args:
        rehearsal: The share of the steps, at the start, whose reward is a quick estimate of S(r).
        max_changes: Learn from pairs that differ in at most this many words; null means all.
        rollouts: Rules sampled from each pair.
        exploration: The share of tags that are drawn by a coin and not by the learner.
        clip_negative: Learn only from the rollouts that beat their pair's mean reward.
    """

    steps: int = 400
    batch_size: int = 32
    learning_rate: float = 5e-4
    weight_decay: float = 0.0
    rehearsal: float = 0.75
    max_changes: int | None = 8
    rollouts: int = 5
    exploration: float = 0.0
    clip_negative: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.rollouts >= 2, "rollouts must be at least 2, since their mean is the baseline")
        require(max(self.rehearsal, self.exploration) <= 1, "a share must be at most 1")


@dataclass
class RulebookSettings:
    """Which of the learner's rules are kept, and how they rank.

    Args:
        ranking: With paper, every rule whose S(r) is above 0, by S(r) alone. With evidence, the
            rules that pass the limits below, by S(r) and those figures together.
        min_support: Clusters in which the rule must turn one member into another.
        min_precision: Those clusters, as a share of all that the rule matches.
        min_interchange: How freely the rule's two sides must mix within clusters, from 0 to 1.
        sample: Fresh pairs that S(r) is measured on again.
    """

    ranking: Literal["evidence", "paper"] = "evidence"
    min_support: int = 4
    min_precision: float = 0.002
    min_interchange: float = 0.18
    sample: int = 128

    def __post_init__(self) -> None:
        require_at_least(0, self)
        require(self.sample >= 1, "sample must be at least 1")


@dataclass
class BetaSettings(StageSettings):
    """PG_β's stage.

    Args:
        hints: The draft that it learns from: of the rule that comes closest to the target, or
            of the rule with the best score, as in the paper.
        hinted: The share of pairs that are offered a draft. With 0 the model has no rules, as
            in the paper's ablation.
        warm_start: Start from PG_α's weights.
    """

    steps: int = 300
    learning_rate: float = 2e-3
    hints: Literal["closest", "best"] = "closest"
    hinted: float = 0.5
    warm_start: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.hinted <= 1, "hinted must be at most 1")


@dataclass
class DecodingSettings:
    """How the trained model writes.

    Args:
        rules: How many of the best matching rules to draft with. With 0, none is used.
        unaided: Also search without a draft. That happens anyway where no rule matches.
        search: The search from each draft.
        selection: The choice among all that was found.
    """

    rules: int = 2
    unaided: bool = True
    search: SearchSettings = field(default_factory=SearchSettings)
    selection: SelectionSettings = field(default_factory=SelectionSettings)

    def __post_init__(self) -> None:
        require_at_least(0, self)


@dataclass
class RulerSettings(RunSettings):
    """RULER.

    Args:
        network: The size of all three networks.
        alpha: PG_α's stage.
        evaluator: The rule evaluator.
        learner: The rule learner's stage.
        rulebook: Which rules are kept.
        beta: PG_β's stage.
        decoding: How the trained model writes.
    """

    network: NetworkSettings = field(default_factory=NetworkSettings)
    alpha: StageSettings = field(default_factory=StageSettings)
    evaluator: EvaluatorSettings = field(default_factory=EvaluatorSettings)
    learner: LearnerSettings = field(default_factory=LearnerSettings)
    rulebook: RulebookSettings = field(default_factory=RulebookSettings)
    beta: BetaSettings = field(default_factory=BetaSettings)
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
