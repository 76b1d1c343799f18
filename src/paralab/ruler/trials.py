"""Rules on trial: each rewrites sentences of the corpus, and the guard and the selector read them.

Counts cannot tell "buy" for "purchase" from "best" for "good", which people swap as often. A rule
is kept if it is right nearly wherever it matches, and else the same with more context gets a turn.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from statistics import fmean
from typing import NamedTuple

from tqdm import tqdm

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.guard import Guard
from paralab.inference.selector import Rate
from paralab.ruler.alignment import START, Proposal, Swap, is_rewording, proposals
from paralab.ruler.index import SentenceIndex
from paralab.ruler.phrase import AnyRule, PhraseRule, Rewrite, places
from paralab.ruler.rulebook import RULES_FILE, SHIPPED_RULES, Entry, Rulebook
from paralab.ruler.settings import TrialSettings
from paralab.text.english import reworded_share
from paralab.text.language import are_english
from paralab.text.words import Words, split_words
from paralab.training.distributed import is_main_process, shared_map

TRIED_TOGETHER = 48  # rules
FEWEST, MOST = 4, 16  # trials of a rule; the more it matches, the more it has
POOL = 512  # sentences that they are drawn from
COMMON = 100  # sentences that a rule matches
SLACK = 0.4  # what a rule's scores may lack in all, before its last trial
SHORT = 18  # words; longer sentences cost the selector more, and tell no more
ALTERNATIVES = 3  # rules with one left side
CAUTION = 6  # the power on a rule's reliability, in its score
LEAST_CHANGE = 0.001  # what a contraction counts as


@dataclass
class Trial:
    proposal: Proposal
    pairs: list[tuple[str, str]]  # each a sentence, and what the rule makes of it
    scores: list[float] = field(default_factory=list)

    @property
    def left(self) -> int:
        return len(self.pairs) - len(self.scores)

    def entry(self) -> Entry:
        change = max(LEAST_CHANGE, fmean(reworded_share(*pair) for pair in self.pairs))
        score = round(fmean(self.scores) ** CAUTION * math.sqrt(change), 4)
        example = min((source for source, _ in self.pairs), key=len)
        return Entry(self.proposal.rule, score, None, self.proposal.support, example)


class Trials:
    """Tries rules on `texts`, of which no two should be paraphrases.

    `rate` gives the selector's scores, and a rule passes if their mean is `reliability` or more.
    """

    def __init__(self, texts: Iterable[str], rate: Rate, reliability: float) -> None:
        self.texts = sorted(texts, key=lambda text: len(text.split()) > SHORT)
        self._short = sum(len(text.split()) <= SHORT for text in self.texts)
        self.index = SentenceIndex(list(map(split_words, self.texts)))
        self.rate, self.reliability = rate, reliability
        self.tried = set[AnyRule]()
        self._lefts = Counter[object]()
        self._kept = defaultdict[Swap, list[AnyRule]](list)

    def run(self, proposals: Iterable[Proposal], reads: int) -> list[Entry]:
        """The rules that pass. They start from the most promising, until `reads` are made."""
        waiting, entries = _in_turn(proposals), list[Entry]()
        going, put_off = list[Trial](), list[Proposal]()
        quiet = None if is_main_process() else True
        with tqdm(desc="trying rules", total=reads, disable=quiet) as bar:
            while True:
                turn, put_off = put_off, []
                while reads > 0 and len(going) < TRIED_TOGETHER and (turn or waiting):
                    proposal = (turn or waiting).pop()
                    if any(_covers(trial.proposal.rule, proposal.rule) for trial in going):
                        put_off.insert(0, proposal)
                    elif trial := self._open(proposal):
                        going.append(trial)
                put_off = turn + put_off
                if not going:
                    return entries
                made = self._read(going)
                reads -= made
                bar.update(made)
                going = [trial for trial in going if self._may_pass(trial)]
                ended = (trial for trial in going if not trial.left)
                entries += (self._keep(t) for t in ended if self.is_new(t.proposal.rule))
                going = [trial for trial in going if trial.left]

    def is_common(self, rule: AnyRule) -> bool:
        return len(list(islice(self.index.covered(rule), COMMON))) == COMMON

    def _open(self, proposal: Proposal) -> Trial | None:
        """Unless it is needless, or too rare to try."""
        rule = proposal.rule
        if not self.is_new(rule):
            return None
        numbers = list(islice(self.index.covered(rule), POOL))
        wanted = min(MOST, max(FEWEST, round(1.8 * math.log2(len(numbers) or 1))))
        random.Random(str(rule)).shuffle(numbers)  # or one odd sentence would fail many rules
        numbers.sort(key=lambda number: number >= self._short)
        rewrites = filter(None, (Rewrite.of(self.texts[n]).by(rule) for n in numbers[: 2 * wanted]))
        pairs = [(rewrite.source.text, rewrite.text) for rewrite in islice(rewrites, wanted)]
        if len(pairs) < FEWEST:
            return None
        self.tried.add(rule)
        return Trial(proposal, pairs)

    def _read(self, trials: Sequence[Trial]) -> int:
        """Give each one more score, which is 0 for a fault that the guard finds."""
        pairs = [trial.pairs[len(trial.scores)] for trial in trials]
        sound = [(source, output) for source, output in pairs if not Guard(source).fault(output)]
        scores = dict(zip(sound, shared_map(self.rate, sound), strict=True))
        for trial, pair in zip(trials, pairs, strict=True):
            trial.scores.append(scores.get(pair, 0.0))
        return len(sound)

    def _may_pass(self, trial: Trial) -> bool:
        return sum(trial.scores) + SLACK * bool(trial.left) >= self.reliability * len(trial.scores)

    def is_new(self, rule: AnyRule) -> bool:
        """Whether no rule that is kept makes the same change with less context."""
        covered = any(_covers(kept, rule) for kept in self._kept[_parts(rule).change])
        return not covered and self._lefts[rule.left] < ALTERNATIVES

    def _keep(self, trial: Trial) -> Entry:
        rule, entry = trial.proposal.rule, trial.entry()
        self._kept[_parts(rule).change].append(rule)
        self._lefts[rule.left] += 1
        return entry


class Parts(NamedTuple):
    change: Swap
    left: Words  # the change's first side, in its context


@lru_cache(maxsize=1 << 16)
def _parts(rule: AnyRule) -> Parts:
    """A placeholder counts as a word, and so does the sentence's start."""
    start = [] if isinstance(rule, PhraseRule) else [START]
    old, new = (
        (*start, *(f"${item}" if isinstance(item, int) else item for item in side))
        for side in (rule.left, rule.right)
    )
    before, after = PhraseRule(old, new).context
    return Parts((old[before : len(old) - after], new[before : len(new) - after]), old)


def _rewords(rule: AnyRule) -> bool:
    """Whether it reorders its placeholders, or else changes what a phrase rule may."""
    old, new = (tuple(x for x in side if isinstance(x, str)) for side in (rule.left, rule.right))
    order = [item for item in rule.right if isinstance(item, int)]
    return order != sorted(order) or is_rewording(old, new)


def _covers(wide: AnyRule, narrow: AnyRule) -> bool:
    """Whether it makes the same change, wherever the other does."""
    (change, left), (other, context) = _parts(wide), _parts(narrow)
    if change != other:
        return False
    return bool(places(left[:-1] if left[-1] == "$1" else left, context))


def _in_turn(proposals: Iterable[Proposal]) -> list[Proposal]:
    """The last is tried first: the most promising, or any that makes its change more widely."""
    families = defaultdict[Swap, list[Proposal]](list)
    for proposal in proposals:
        families[_parts(proposal.rule).change].append(proposal)

    def turn(proposal: Proposal) -> tuple[float, int]:
        change, left = _parts(proposal.rule)
        narrower = (p.promise for p in families[change] if _covers(proposal.rule, p.rule))
        return max(narrower), -len(left)

    return sorted(chain.from_iterable(families.values()), key=turn)


def tried_rules(
    data: ParaphraseDataModule, rate: Rate, settings: TrialSettings, learned: Iterable[Entry] = ()
) -> Rulebook:
    """Those of the `learned` rules, and of the corpus's phrase rules, that pass their trials.

    A general rule is tried again if it is common here, and else taken on trust.
    """
    corpus = data.unpaired()
    trials = Trials(corpus.texts.values(), rate, settings.reliability)
    index = SentenceIndex([cluster[0] for cluster in data.paired().clusters])
    own = {
        e.rule: e
        for e in learned
        if _rewords(e.rule)
        and (e.support or 0) >= settings.min_share * len([*index.covered(e.rule)])
    }
    is_english = settings.general and are_english(corpus.texts.values())
    general = Rulebook.read(SHIPPED_RULES / RULES_FILE).entries if is_english else []
    trusted = {entry.rule: entry for entry in general if not trials.is_common(entry.rule)}
    known = {e.rule: e for e in general if e.rule not in trusted} | own
    found = proposals(data.paired().clusters, settings.min_support, settings.min_share)
    offered = {proposal.rule: proposal for proposal in found}
    offered |= {rule: Proposal(rule, e.support or 0, math.inf) for rule, e in known.items()}
    passed = [
        e._replace(generalisability=own[e.rule].generalisability) if e.rule in own else e
        for e in trials.run(offered.values(), settings.reads)
    ]
    taken = (e for rule, e in trusted.items() if rule not in trials.tried and trials.is_new(rule))
    return Rulebook([*passed, *taken])
