"""From paraphrase pairs to clusters, and from clusters to splits that share no sentence."""

import random
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

import regex

from paralab.errors import ParalabError

Cluster = list[str]

HELD_OUT_SHARE = 0.05  # of the clusters, for each of valid and test

# Marks stay, since many scripts write their vowels with them.
_NOT_WORDING = regex.compile(r"[^\p{Letter}\p{Mark}\p{Number}]+")


def sentence_key(text: str) -> str:
    """The same for sentences that differ only in case, punctuation, spacing or Unicode form."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _NOT_WORDING.sub("", folded)


def join_pairs(pairs: Iterable[tuple[str, str]]) -> tuple[list[Cluster], int]:
    """Join pairs that share a sentence, keeping each sentence's commonest spelling.

    Returns the clusters, sorted, and how many more were dropped for holding only one sentence.
    """
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]
            key = parent[key]
        return key

    for first, second in pairs:
        first_key, second_key = sentence_key(first), sentence_key(second)
        spellings[first_key][first] += 1
        spellings[second_key][second] += 1
        parent[root(first_key)] = root(second_key)

    groups: defaultdict[str, Cluster] = defaultdict(list)
    for key, counts in spellings.items():
        # Sorting settles ties by the text, not by the order of the rows.
        groups[root(key)].append(max(sorted(counts), key=counts.__getitem__))
    clusters = sorted(sorted(group) for group in groups.values() if len(group) > 1)
    return clusters, len(groups) - len(clusters)


def unpaired(sentences: Iterable[str], clusters: Iterable[Cluster]) -> list[Cluster]:
    """A cluster of one for each distinct sentence that `clusters` lack, sorted."""
    known = {"", *(sentence_key(sentence) for cluster in clusters for sentence in cluster)}
    distinct = {sentence_key(sentence): sentence for sentence in sorted(sentences, reverse=True)}
    return sorted([sentence] for key, sentence in distinct.items() if key not in known)


def split_clusters(
    clusters: Iterable[Cluster], seed: int
) -> tuple[list[Cluster], list[Cluster], list[Cluster]]:
    """Deal whole clusters into train, valid and test.

    Clusters and their sentences are shuffled, so that a split's first N clusters are a fair sample
    of it, and a cluster's first sentence is a fair choice of input.
    """
    deck = sorted(sorted(cluster) for cluster in clusters)
    if len(deck) < 3:
        raise ParalabError(
            f"Found {len(deck)} paraphrase cluster(s), but train, valid and test need one each. "
            "Give a larger corpus."
        )
    rng = random.Random(seed)
    rng.shuffle(deck)
    for cluster in deck:
        rng.shuffle(cluster)
    held_out = max(1, round(HELD_OUT_SHARE * len(deck)))
    return deck[2 * held_out :], deck[held_out : 2 * held_out], deck[:held_out]
