"""RULER's settings. The defaults are sized for the sample; recipes/ has those for real data."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from paralab.config import StageSettings, require, require_at_least
from paralab.inference.settings import (
    DecodingSettings,
    GeneratorDecodingSettings,
    Preset,
    SearchSettings,
)
from paralab.models.separator import SeparatorSettings
from paralab.models.transformer import NetworkSettings
from paralab.training.settings import RunSettings


@dataclass
class GeneratorSettings(StageSettings):
    """A generator's stage.

    Args:
        pretrained: What to fine-tune: general, or a Hugging Face model by name or folder,
            sequence-to-sequence or decoder-only. With null, a Transformer of the size in
            `network` learns from scratch.
        lora: Train only a LoRA of this rank on it. With 0, train all of it.
        fine_tuning_rate: Takes the place of learning_rate for a pretrained model.
        pieces: How many of the commonest pieces a sequence-to-sequence model can write, beside
            those of its input.
        dropout: Fine-tune it with its own dropout, which pays only after several passes.
    """

    pretrained: str | None = None
    lora: int = 0
    fine_tuning_rate: float = 2e-4
    pieces: int = 6000
    dropout: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(bool(self.pretrained or not self.lora), "lora needs a pretrained model")
        is_adapted = self.pretrained == "general"
        require(not (is_adapted and self.lora), "general has a LoRA of its own, so lora must be 0")

    @property
    def arguments(self) -> dict[str, Any]:
        """Those of a Generator."""
        rates = self.rates | ({"learning_rate": self.fine_tuning_rate} if self.pretrained else {})
        names = "pretrained", "lora", "pieces", "dropout"
        return rates | {name: getattr(self, name) for name in names}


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
        rehearsal: The share of the steps, at the start, whose reward is a quick proxy for S(r).
            The weights that are kept always come from a later step.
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

    @property
    def proxy_steps(self) -> int:
        """They end before the last validation, so that there are later weights to keep."""
        last_validation = self.steps - self.steps % self.interval
        return min(math.ceil(self.rehearsal * self.steps), last_validation - 1)


@dataclass
class RulebookSettings:
    """Which of the learner's rules are kept, and how they rank.

    Args:
        ranking: With paper, every rule whose S(r) is above 0, by S(r) alone. With evidence, the
            rules that pass the limits below, by those figures and how often they help PG_α.
        min_support: Clusters in which the rule must turn one member into another.
        min_precision: Those clusters, as a share of all that the rule matches.
        min_interchange: How freely the rule's two sides must mix within clusters, from 0 to 1.
        sample: Fresh pairs that S(r) is measured on again; at least evaluator.c_min are.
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
class TrialSettings:
    """Phrase rules, and the trial of each rule on sentences of the corpus.

    Args:
        reads: About how many rewritten sentences the selector reads. With 0 there are no phrase
            rules, and the learner's are kept untried.
        reliability: The least mean score, by the selector, of a rule that is kept.
        min_support: Clusters in which a phrase must stand for the other.
        min_share: Those clusters, as a share of all that the rule matches. The selector passes
            much that people hardly ever write.
        general: Add the rules of the model `rules`, which were learned on general English.
    """

    reads: int = 0
    reliability: float = 0.88
    min_support: int = 2
    min_share: float = 0.01
    general: bool = False

    def __post_init__(self) -> None:
        require_at_least(0, self)
        require(max(self.reliability, self.min_share) <= 1, "a score or a share must be at most 1")


@dataclass
class BetaSettings(GeneratorSettings):
    """PG_β's stage.

    Args:
        hints: The draft that it learns from: of the rule that comes closest to the target, or
            of the rule with the best score, as in the paper.
        hinted: The share of pairs that are offered a draft. With 0 the model has no rules, as
            in the paper's ablation.
        warm_start: Start from PG_α's weights, if it is the same kind of network.
        mark_loose: Tell it which pairs differ in their amount of content, or in names, numbers
            or negations, so that it can write faithfully.
        checked: How many pairs the selector reads, to train it only on those that keep their
            meaning and are really reworded. With 0 it trains on all pairs.
        self_training: How many sentences it then paraphrases, to learn from its outputs that
            pass the checks, and away from those that fail.
        separator: Make it SEPARATOR, as in the paper. A draft is then its exemplar, and
            pretrained, mark_loose, checked and self_training are turned off.
    """

    steps: int = 300
    learning_rate: float = 2e-3
    hints: Literal["closest", "best"] = "closest"
    hinted: float = 0.5
    warm_start: bool = True
    mark_loose: bool = False
    checked: int = 0
    self_training: int = 0
    separator: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.hinted <= 1, "hinted must be at most 1")
        if self.separator:  # the default recipe sets both, and the flag must work beside it
            self.pretrained, self.lora, self.mark_loose = None, 0, False
            self.checked = self.self_training = 0

    @property
    def arguments(self) -> dict[str, Any]:
        drafting = {name: getattr(self, name) for name in ("hints", "hinted", "mark_loose")}
        return super().arguments | drafting


@dataclass
class RewritingSettings(DecodingSettings):
    """How the trained model writes under the preset `best`. The others depart from this.

    Args:
        rules: How many of the best matching rules to start a draft with. With 0, none is used.
        together: The most rules in one draft.
        rules_alone: Give the matching rules' drafts as they are, best rule first, with no
            generator and no check of meaning.
    """

    rules: int = 4
    together: int = 3
    rules_alone: bool = False

    def __post_init__(self) -> None:
        require_at_least(0, self)
        require(self.together >= 1, "together must be at least 1")

    def departures(self, preset: Preset) -> dict[str, Any]:
        alone = {"selection.selector": None} if self.rules_alone else {}
        return super().departures(preset) | alone


@dataclass
class RuleDecodingSettings(RewritingSettings, GeneratorDecodingSettings):
    """How the trained model writes under the preset `best`. The others depart from this.

    Args:
        search: The search without a draft.
        per_rule: The width of the search from each draft. The draft is a candidate too, and
            with 0 the only one.
        unaided: Also search without a draft. That happens anyway where no rule matches.
        loose: Loose paraphrases to sample. They are never returned, but help to rank the others.
            Training without beta.mark_loose sets it to 0.
        rules_first: Ask the generator only where the rules' own drafts leave too few paraphrases.
            Only then does first_beam count, and the preset fast has a beam of 2.
    """

    search: SearchSettings = field(default_factory=lambda: SearchSettings("sample", 32, 0.7))
    per_rule: int = 4
    unaided: bool = True
    loose: int = 0
    rules_first: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("beam", "per_rule", "loose"):
            require(getattr(self, name) <= 256, f"{name} must be at most 256")

    def departures(self, preset: Preset) -> dict[str, Any]:
        narrow = {"search.width": 2} if self.rules_first else {}
        changes: dict[str, dict[str, Any]] = {
            "fast": {"rules": min(self.rules, 1), "per_rule": 0, "loose": 0} | narrow,
            "paper": {"rules": 1, "together": 1, "per_rule": 4, "unaided": False, "loose": 0},
        }
        return super().departures(preset) | changes.get(preset, {})


@dataclass
class RulerSettings(RunSettings):
    """RULER.

    Args:
        network: The size of the networks that learn from scratch.
        alpha: PG_α's stage.
        evaluator: The rule evaluator.
        learner: The rule learner's stage.
        rulebook: Which rules are kept.
        trials: Phrase rules, and the trial of each rule.
        beta: PG_β's stage.
        separator: The network that beta.separator asks for.
        decoding: How the trained model writes.
    """

    network: NetworkSettings = field(default_factory=NetworkSettings)
    alpha: GeneratorSettings = field(default_factory=GeneratorSettings)
    evaluator: EvaluatorSettings = field(default_factory=EvaluatorSettings)
    learner: LearnerSettings = field(default_factory=LearnerSettings)
    rulebook: RulebookSettings = field(default_factory=RulebookSettings)
    trials: TrialSettings = field(default_factory=TrialSettings)
    beta: BetaSettings = field(default_factory=BetaSettings)
    separator: SeparatorSettings = field(default_factory=SeparatorSettings)
    decoding: RuleDecodingSettings = field(default_factory=RuleDecodingSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.beta.mark_loose:
            self.decoding.loose = 0
        if not self.decoding.selection.selector:  # the default recipe has checks that need one
            self.trials.reads = self.beta.checked = self.beta.self_training = 0
        if self.beta.separator:
            require(self.separator.bottleneck == "separated", "PG_β needs a separated bottleneck")
            self.separator.quantised_width(self.network)
