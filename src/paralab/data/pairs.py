"""A split's clusters as words, and the pairs that are drawn from them."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple, Self

from paralab.data.dataset import Dataset
from paralab.errors import ParalabError
from paralab.text.words import Words, split_words

# Cluster number of a pair from outside the training split.
HELD_OUT = -1
PAIRS_PER_CLUSTER = 6


class Pair(NamedTuple):
    source: Words
    target: Words
    cluster: int

    @property
    def changes(self) -> frozenset[str]:
        """The words that only one side has."""
        return frozenset(self.source).symmetric_difference(self.target)


class TextPair(NamedTuple):
    """A pair as it was written."""

    source: str
    target: str
    cluster: int = HELD_OUT
    references: Sequence[str] = ()
    seed: int = 0  # of noise that is the pair's own, whichever batch it falls in
    sentence: str = ""  # an unpaired one, for a module that learns from both at once


class Corpus:
    """The clusters that have two sentences, or the `least`, of at most `max_words` words."""

    def __init__(self, clusters: Sequence[Sequence[str]], max_words: int, least: int = 2) -> None:
        self.clusters: list[list[Words]] = []
        self.texts: dict[Words, str] = {}
        self.too_long = 0
        for cluster in clusters:
            texts = {split_words(text): text for text in cluster}
            kept = {words: text for words, text in texts.items() if 0 < len(words) <= max_words}
            self.too_long += sum(len(words) > max_words for words in texts)
            if len(kept) >= least:
                self.clusters.append(list(kept))
                self.texts.update(kept)

    @classmethod
    def of(cls, dataset: Dataset, split: str, max_words: int) -> Self:
        corpus = cls(dataset.split(split), max_words)
        if not corpus.clusters:
            raise ParalabError(
                f"The {split} split of {dataset.label} has no pair of paraphrases with at most "
                f"{max_words} words each. Use more data, or raise --network.max_words."
            )
        return corpus

    @classmethod
    def unpaired(cls, dataset: Dataset, split: str, max_words: int) -> Self:
        """One sentence of each cluster."""
        corpus = cls([cluster[:1] for cluster in dataset.split(split)], max_words, least=1)
        if not corpus.clusters:
            raise ParalabError(
                f"The {split} split of {dataset.label} has no sentence of at most {max_words} "
                "words. Give a sentence a line, or raise --network.max_words."
            )
        return corpus

    def draw(self, rng: random.Random) -> list[Pair]:
        """Shuffled pairs: each sentence once as a source, but no more than PAIRS_PER_CLUSTER.

        Pairs grow with the square of a cluster's size, so without the cap a few popular
        questions would be most of the data.
        """
        pairs = []
        for number, cluster in enumerate(self.clusters):
            ring = rng.sample(cluster, min(len(cluster), PAIRS_PER_CLUSTER + 1))
            count = min(len(ring), PAIRS_PER_CLUSTER)
            pairs += [Pair(ring[i - 1], ring[i], number) for i in range(count)]
        rng.shuffle(pairs)
        return pairs

    def as_text(self, pairs: Iterable[Pair]) -> list[TextPair]:
        return [TextPair(self.texts[p.source], self.texts[p.target], p.cluster) for p in pairs]

    def held_out(self, limit: int | None = None) -> list[Pair]:
        """The first pair of each of the first clusters, as pairs that training has not seen."""
        return [Pair(cluster[0], cluster[1], HELD_OUT) for cluster in self.clusters[:limit]]

    def all_pairs(self, members: int) -> Iterator[Pair]:
        """Every ordered pair among the first `members` sentences of each cluster."""
        for number, cluster in enumerate(self.clusters):
            for source, target in permutations(cluster[:members], 2):
                yield Pair(source, target, number)
