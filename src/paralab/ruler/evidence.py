"""What the training clusters say about a rule, found by counting alone."""

import math
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from paralab.data.corpus import Corpus
from paralab.ruler.index import SentenceIndex
from paralab.ruler.rule import Pattern, Rule

# Sentences that count in each cluster, so that a popular question does not outvote the rest.
MEMBERS = 8
# Failures that a rule's precision starts with, so that a few lucky matches prove little.
DOUBT = 30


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
    return (exact - math.sqrt(exact)) / (len({outcome.cluster for outcome in outcomes}) + DOUBT)


class Evidence:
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
