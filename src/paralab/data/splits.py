"""Dealing clusters into splits, and checking that the splits share no sentence."""

import random
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from paralab.data.clusters import Cluster, families
from paralab.data.dataset import Dataset
from paralab.data.keys import loose_key
from paralab.errors import ParalabError

HELD_OUT_SHARE = 0.05  # of the clusters, for each of valid and test


def split_clusters(
    clusters: Iterable[Cluster], seed: int, last: Iterable[Cluster] = ()
) -> tuple[list[Cluster], list[Cluster], list[Cluster]]:
    """Deal whole clusters into train, valid and test. The `last` are held out only if need be.

    Clusters and their sentences are shuffled, so that a split's first N clusters are a fair sample
    of it, and a cluster's first sentence is a fair choice of input.
    """
    rng, deck = random.Random(seed), []
    for part in (clusters, last):
        cards = sorted(sorted(cluster) for cluster in part)
        rng.shuffle(cards)
        deck += cards
    groups = families(deck)
    if len(groups) < 3:
        raise ParalabError(
            f"Found {len(groups)} paraphrase cluster(s) or unpaired sentence(s), but train, valid "
            "and test need one each. Give a larger corpus."
        )
    for cluster in deck:
        rng.shuffle(cluster)
    held_out = max(1, round(HELD_OUT_SHARE * len(groups)))
    parts = groups[2 * held_out :], groups[held_out : 2 * held_out], groups[:held_out]
    train, valid, test = ([cluster for group in part for cluster in group] for part in parts)
    return train, valid, test


class Leaks(NamedTuple):
    sentences: int  # distinct ones that are in two splits or more
    test_inputs: int  # items whose input is in train


def find_leaks(dataset: Dataset) -> Leaks:
    valid, test = _keys(dataset.valid), _keys(dataset.test)
    held_out = valid | test
    train_keys = (loose_key(text) for cluster in dataset.train for text in cluster)
    trained = held_out.intersection(train_keys)
    inputs = sum(loose_key(cluster[0]) in trained for cluster in dataset.test)
    return Leaks(len(trained | (valid & test)), inputs)


def without_leaks(dataset: Dataset) -> Dataset:
    """The test stays whole. Valid and train lose each cluster that shares a sentence with it, and
    train those that share one with valid."""
    valid = clear_of(dataset.test, dataset.valid)
    train = clear_of(dataset.test + valid, dataset.train)
    if not (train and valid):
        raise ParalabError("This test set leaves nothing to train or validate on. Give less of it.")
    lost = len(dataset.train) + len(dataset.valid) - len(train) - len(valid)
    return replace(dataset, train=train, valid=valid).dropping(
        lost, "clusters that share a sentence with a held-out split"
    )


def clear_of(held_out: Iterable[Cluster], clusters: Iterable[Cluster]) -> list[Cluster]:
    keys = _keys(held_out)
    return [cluster for cluster in clusters if keys.isdisjoint(map(loose_key, cluster))]


def _keys(clusters: Iterable[Cluster]) -> set[str]:
    return {loose_key(text) for cluster in clusters for text in cluster}
