"""From the trained learner to a rulebook (Eq. 16).

Among thousands of rules, the best S(r) of 16 trials is mostly luck. So by default a rule must
also have a sound shape and support in the data, and its help is measured again on a larger sample.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from paralab.data.pairs import Corpus, Pair
from paralab.ruler.evaluator import Query, RuleEvaluator
from paralab.ruler.index import SentenceIndex
from paralab.ruler.rule import Pattern, Rule, is_sound, without_final_mark
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import RulebookSettings
from paralab.training.distributed import is_main_process, shared_map

# Sentences that count in each cluster, so that a popular question does not outvote the rest.
MEMBERS = 8
# Failures that a rule's precision starts with, so that a few lucky matches prove little.
PRECISION_DOUBT = 30


class Outcome(NamedTuple):
    """A rule applied to one training sentence."""

    draft: int  # a hash of the sentence's number and the draft
    cluster: int
    exact: bool  # whether the draft is a member of the sentence's cluster


def support(outcomes: Collection[Outcome]) -> int:
    """Clusters in which the rule turns one member into another."""
    return len({outcome.cluster for outcome in outcomes if outcome.exact})


def precision(outcomes: Collection[Outcome]) -> float:
    """A cautious estimate of the share of matched clusters that support the rule."""
    exact = support(outcomes)
    return (exact - math.sqrt(exact)) / (
        len({outcome.cluster for outcome in outcomes}) + PRECISION_DOUBT
    )


class Evidence:
    """What the training clusters say about a rule, found by counting alone."""

    def __init__(self, corpus: Corpus) -> None:
        self.clusters = [cluster[:MEMBERS] for cluster in corpus.clusters]
        self.sentences = [sentence for cluster in self.clusters for sentence in cluster]
        self.homes = [number for number, cluster in enumerate(self.clusters) for _ in cluster]
        self.index = SentenceIndex(self.sentences)

    def outcomes(self, rule: Rule) -> list[Outcome]:
        outcomes = []
        for number, spans in self.index.matches(rule.left):
            draft, home = rule.fill(self.sentences[number], spans), self.homes[number]
            outcomes.append(Outcome(hash((number, draft)), home, draft in self.clusters[home]))
        return outcomes

    def interchange(self, rule: Rule) -> float:
        """How freely the two sides mix within clusters, from 0 to 1.

        The paraphrases of a "how do I" question often begin "how can I". Those of a "how did"
        question keep to "how did" and shun "why did", because the difference carries meaning.
        This is the count of mixed pairs over the geometric mean of the unmixed ones.
        """
        narrow, wide = sorted(map(self._followers, rule), key=len)
        if narrow == wide:  # the rule only moves its placeholders
            return 1.0
        a, b = (Counter(self.homes[n] for n in side) for side in (narrow, wide - narrow))

        def pairs(first: Counter[int], second: Counter[int]) -> float:
            return sum(
                count * (second[home] - (first is second)) / (len(self.clusters[home]) - 1)
                for home, count in first.items()
            )

        return min(1.0, pairs(a, b) / math.sqrt((pairs(a, a) + 1) * (pairs(b, b) + 1)))

    def _followers(self, pattern: Pattern) -> set[int]:
        return {number for number, _ in self.index.matches(pattern)}


# Failures that a rule's rate of help starts with in its score, which shrinks a small sample's luck.
HELP_DOUBT = 32
RULES_IN_A_BATCH = 2000

# For each rule, a pair from each cluster that the learner drew it from.
Proposals = Mapping[Any, list[Pair]]
Propose = Callable[[Sequence[Pair]], list[Rule]]


class Backed(NamedTuple):
    rule: Rule
    support: int
    precision: float
    interchange: float


def mine(
    propose: Propose,
    evaluator: RuleEvaluator,
    lemma: Callable[[str], str],
    settings: RulebookSettings,
) -> Rulebook:
    """`evaluator` should hold other pairs than those that rewarded the learner."""
    corpus = evaluator.corpus
    if settings.ranking == "paper":
        proposals = _propose(propose, evaluator.coverage.pairs, lambda rule: rule)
        entries = _rank_by_reward(proposals, evaluator)
    else:
        proposals = _propose(propose, _recurring(corpus), without_final_mark)
        rules = [r for r, pairs in proposals.items() if len(pairs) > 1 and is_sound(r, lemma)]
        backed = list(_backed(rules, Evidence(corpus), settings))
        entries = _rank_by_evidence(backed, proposals, evaluator, settings.sample)

    def with_example(entry: Entry) -> Entry:
        sources = (pair.source for pair in proposals[entry.rule])
        return entry._replace(example=corpus.texts[min(sources, key=len)])

    origins = {entry.rule: proposals[entry.rule][0].cluster for entry in entries}
    return Rulebook(map(with_example, entries), origins)


def _recurring(corpus: Corpus) -> list[Pair]:
    """Pairs whose changed words are those of another cluster too. No other's rule can recur."""
    first: dict[int, int] = {}
    recurring = set()
    for pair in corpus.all_pairs(MEMBERS):
        if first.setdefault(changes := hash(pair.changes), pair.cluster) != pair.cluster:
            recurring.add(changes)
    return [pair for pair in corpus.all_pairs(MEMBERS) if hash(pair.changes) in recurring]


def _propose(propose: Propose, pairs: Sequence[Pair], tidy: Callable[[Rule], Rule]) -> Proposals:
    by_cluster: defaultdict[Rule, dict[int, Pair]] = defaultdict(dict)
    for pair, rule in zip(pairs, shared_map(propose, pairs), strict=True):
        by_cluster[tidy(rule)].setdefault(pair.cluster, pair)
    return {rule: list(sources.values()) for rule, sources in by_cluster.items()}


def _backed(rules: list[Rule], evidence: Evidence, limits: RulebookSettings) -> Iterator[Backed]:
    """The rules that pass the limits. None has credit for a draft that a surer rule writes."""
    precisions = shared_map(lambda some: [precision(evidence.outcomes(r)) for r in some], rules)
    written: set[int] = set()
    for best_case, rule in sorted(zip(precisions, rules, strict=True), key=lambda item: -item[0]):
        if best_case < limits.min_precision:
            return
        new = [outcome for outcome in evidence.outcomes(rule) if outcome.draft not in written]
        if support(new) >= limits.min_support and precision(new) >= limits.min_precision:
            interchange = evidence.interchange(rule)
            if interchange >= limits.min_interchange:
                written.update(outcome.draft for outcome in new)
                yield Backed(rule, support(new), precision(new), interchange)


def _rank_by_evidence(
    backed: list[Backed], proposals: Proposals, evaluator: RuleEvaluator, sample: int
) -> list[Entry]:
    queries = [Query(found.rule, proposals[found.rule][0].cluster) for found in backed]
    c_min = evaluator.settings.c_min  # a smaller sample would understate the coverage
    verdicts = shared_map(lambda some: evaluator.judge(some, max(sample, c_min)), queries)
    entries = []
    for found, verdict in zip(backed, verdicts, strict=True):
        # One success is granted: a rewrite that PG_α has learned by itself cannot help it.
        help_rate = (verdict.helped + 1) / (verdict.tried + HELP_DOUBT)
        score = round(math.sqrt(found.precision * help_rate) * found.interchange, 5)
        entries.append(Entry(found.rule, score, round(verdict.score(c_min), 4), found.support))
    return entries


def _rank_by_reward(proposals: Proposals, evaluator: RuleEvaluator) -> list[Entry]:
    queries = [Query(rule, pairs[0].cluster) for rule, pairs in proposals.items()]

    def score(some: Sequence[Query]) -> list[float]:
        """In parts, since there are about as many rules as pairs."""
        starts = range(0, len(some), RULES_IN_A_BATCH)
        bar = tqdm(starts, "scoring rules", disable=None if is_main_process() else True)
        return [s for start in bar for s in evaluator.score(some[start : start + RULES_IN_A_BATCH])]

    rewards = shared_map(score, queries)
    return [
        Entry(rule, round(reward, 5), round(reward, 4), len(pairs))
        for (rule, pairs), reward in zip(proposals.items(), rewards, strict=True)
        if reward > 0
    ]
