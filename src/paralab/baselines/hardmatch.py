"""HardMatch: RULER with no learner. Every shared word is a placeholder, and iBLEU is the score."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from paralab.config import require
from paralab.data.pairs import Corpus, Pair
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.evaluation.metrics import ibleu
from paralab.evaluation.protocols import get_protocol
from paralab.inference.selection import ExpectedBleu
from paralab.models.separator import SeparatorSettings
from paralab.models.transformer import NetworkSettings
from paralab.ruler.evaluator import Coverage, Query, Trial
from paralab.ruler.paraphraser import load as load
from paralab.ruler.pipeline import fit_beta
from paralab.ruler.rule import Rule, align_and_match, is_catch_all, shared_mask
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import BetaSettings, RuleDecodingSettings
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings

WEIGHT = get_protocol("ruler").ibleu_weight


@dataclass
class Settings(BaselineSettings):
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

    def __post_init__(self) -> None:
        super().__post_init__()
        require(min(self.min_support, self.sample) >= 1, "min_support and sample must be above 0")
        if not self.beta.mark_loose:
            self.decoding.loose = 0


def matched_rules(corpus: Corpus, settings: Settings) -> Rulebook:
    """A rule's score is what its drafts gain in iBLEU over copies. Those that gain are kept."""
    pairs = corpus.draw(random.Random(settings.seed))
    origins: defaultdict[Rule, dict[int, Pair]] = defaultdict(dict)
    for pair in pairs:
        rule = align_and_match(shared_mask(pair.source, pair.target), pair.source, pair.target)
        origins[rule].setdefault(pair.cluster, pair)
    coverage, entries = Coverage(pairs), []
    for rule, drawn_from in origins.items():
        support = len(drawn_from)
        if support >= settings.min_support and (settings.catch_alls or not is_catch_all(rule)):
            first = next(iter(drawn_from.values()))
            trials = coverage.trials(Query(rule, first.cluster), settings.sample)
            if (gain := round(_gain(trials, pairs) / settings.sample, 5)) > 0:
                entries.append(Entry(rule, gain, None, support, corpus.texts[first.source]))
    kept = {entry.rule for entry in entries}
    return Rulebook(entries, {rule: next(iter(origins[rule])) for rule in origins if rule in kept})


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    corpus = data.paired()
    with run.clock.timing("rulebook"):
        rules = matched_rules(corpus, settings)
    return finish(fit_beta(settings, rules, None, data, run).paraphraser(), data, run)


def _gain(trials: Sequence[Trial], pairs: Sequence[Pair]) -> float:
    total = 0.0
    for number, draft in trials:
        source, target, _ = pairs[number]
        wanted, given = ExpectedBleu([target]), ExpectedBleu([source])
        total += ibleu(wanted.bleu(draft), given.bleu(draft), WEIGHT)
        total -= ibleu(wanted.bleu(source), 1, WEIGHT)
    return total
