"""HardMatch: RULER with no learner. Every shared word is a placeholder, and iBLEU is the score."""

import random
from collections import defaultdict
from collections.abc import Sequence

from paralab.baselines.closing import close
from paralab.baselines.settings import HardMatchSettings
from paralab.data.dataset import Dataset
from paralab.data.pairs import Corpus, Pair
from paralab.evaluation.metrics import ibleu
from paralab.evaluation.protocols import get_protocol
from paralab.inference.selection import ExpectedBleu
from paralab.ruler.evaluator import Coverage, Query, Trial
from paralab.ruler.mining import Mined
from paralab.ruler.paraphraser import RulerParaphraser
from paralab.ruler.pipeline import Stages
from paralab.ruler.rule import Rule, align_and_match, is_catch_all, shared_mask
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import RulerSettings
from paralab.training.generator import Lessons
from paralab.training.report import start
from paralab.training.run import Run

WEIGHT = get_protocol("ruler").ibleu_weight

load = RulerParaphraser.load


def matched_rules(corpus: Corpus, settings: HardMatchSettings) -> Mined:
    """A rule's score is what its drafts gain in iBLEU over copies. Those that gain are kept."""
    pairs = corpus.draw(random.Random(settings.seed))
    origins: defaultdict[Rule, dict[int, Pair]] = defaultdict(dict)
    for pair in pairs:
        rule = align_and_match(shared_mask(pair.source, pair.target), pair.source, pair.target)
        origins[rule].setdefault(pair.cluster, pair)
    coverage, entries = Coverage(pairs), []
    for rule, own in origins.items():
        if len(own) >= settings.min_support and (settings.catch_alls or not is_catch_all(rule)):
            first = next(iter(own.values()))
            trials = coverage.trials(Query(rule, first.cluster), settings.sample)
            if (gain := round(_gain(trials, pairs) / settings.sample, 5)) > 0:
                entries.append(Entry(rule, gain, None, len(own), corpus.texts[first.source]))
    return Mined(Rulebook(entries), {e.rule: next(iter(origins[e.rule])) for e in entries})


def train(settings: HardMatchSettings, dataset: Dataset, run: Run) -> str | None:
    size, decoding = settings.network, settings.decoding
    same = RulerSettings(
        network=size, beta=settings.beta, separator=settings.separator, decoding=decoding
    )
    lessons = Lessons.of(dataset, size, run)
    start("HardMatch", settings.report_protocol, dataset, run)
    stages = Stages(same, lessons)
    with run.clock.timing("rulebook"):
        mined = matched_rules(lessons.train, settings)
    with run.clock.timing("pg_beta"):
        beta = stages.train_beta(None, mined)
    return close(settings, dataset, run, stages.model(beta, mined.rulebook).write_to, load)


def _gain(trials: Sequence[Trial], pairs: Sequence[Pair]) -> float:
    total = 0.0
    for number, draft in trials:
        source, target, _ = pairs[number]
        wanted, given = ExpectedBleu([target]), ExpectedBleu([source])
        total += ibleu(wanted.bleu(draft), given.bleu(draft), WEIGHT)
        total -= ibleu(wanted.bleu(source), 1, WEIGHT)
    return total
