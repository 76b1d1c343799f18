"""Splits that share no sentence, and the check for leakage between those that may.

They are made by a seed, around a given test set, or of held-out pairs.
"""

import logging
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from paralab.data.clusters import Cluster, families
from paralab.data.dataset import Dataset
from paralab.data.files.columns import REFERENCE, Column, read_aligned
from paralab.data.files.file import sha256
from paralab.errors import ParalabError
from paralab.text.words import alphanumeric_key, strict_key

log = logging.getLogger(__name__)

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


def around_test(dataset: Dataset, files: Sequence[Path]) -> Dataset:
    """`files` are the test's sources and then its references. The test keeps their order."""
    test = _read_items(files)
    if not any(text != text.lower() for item in test for text in item):
        log.info("The test set is in lower case, so its sentences take the corpus's spelling")
        corpus = [*dataset.train, *dataset.valid, *dataset.test]
        spelling = {strict_key(text): text for cluster in corpus for text in cluster}
        test = [[spelling.get(strict_key(text), text) for text in item] for item in test]
    sources = dataset.sources | {f"test: {path.name}": sha256(path) for path in files}
    name, train = f"{dataset.name}-given-test", dataset.train + dataset.test
    return without_leaks(replace(dataset, name=name, train=train, test=test, sources=sources))


def _read_items(files: Sequence[Path]) -> list[Cluster]:
    if len(files) < 2:
        raise ParalabError("Give --test a file of sources, and then one or more of references.")
    rows = read_aligned([Column(files[0]), *(Column(path, REFERENCE) for path in files[1:])])
    items = []
    for number, ((source, *_), *lists) in enumerate(rows, start=1):
        references = [text for texts in lists for text in texts if text]
        if not (source and references):
            raise ParalabError(f"Line {number} of the test set needs a source and a reference.")
        items.append([" ".join(text.split()) for text in (source, *references)])
    if not items:
        raise ParalabError(f"{files[0]} is empty. Give a test set with an item a line.")
    return items


def with_held_out_pairs(dataset: Dataset, test_pairs: int, valid_pairs: int) -> Dataset:
    """Test and valid as so many pairs, each from a cluster of its own."""
    corpus = [*dataset.test, *dataset.valid, *dataset.train]
    groups = families(corpus)
    paired = [cluster for cluster, *kin in groups if len(cluster) > 1 and not kin]
    others = [c for group in groups for c in group if len(group) > 1 or len(c) == 1]
    held_out = test_pairs + valid_pairs
    if min(test_pairs, valid_pairs) < 1 or held_out >= len(paired):
        raise ParalabError(
            f"Cannot hold out {test_pairs:,} and {valid_pairs:,} pairs from {len(paired):,} "
            "clusters of paraphrases. Ask for at least 1 of each, and fewer in all."
        )
    return replace(
        dataset,
        name=f"{dataset.name}-pairs",
        train=paired[held_out:] + others,
        valid=paired[test_pairs:held_out],
        test=paired[:test_pairs],
    )


def with_references(dataset: Dataset, most: int) -> Dataset:
    """Each held-out item keeps its first references. BLEU rises with their number."""
    if most < 1:
        raise ParalabError(f"--max-references must be at least 1, not {most}.")
    valid, test = ([c[: most + 1] for c in split] for split in (dataset.valid, dataset.test))
    lost = sum(map(len, dataset.valid + dataset.test)) - sum(map(len, valid + test))
    return replace(dataset, valid=valid, test=test).dropping(lost, "further references")


class Leaks(NamedTuple):
    sentences: int  # distinct ones that are in two splits or more
    test_inputs: int  # items whose input is in train


def find_leaks(dataset: Dataset) -> Leaks:
    valid, test = _keys(dataset.valid), _keys(dataset.test)
    held_out = valid | test
    train_keys = (alphanumeric_key(text) for cluster in dataset.train for text in cluster)
    trained = held_out.intersection(train_keys)
    inputs = sum(alphanumeric_key(cluster[0]) in trained for cluster in dataset.test)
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


def lent_to(dataset: Dataset, lender: Dataset) -> Dataset:
    """The lender without any cluster that shares a sentence with what `dataset` holds out."""
    train, valid = (clear_of(dataset.valid + dataset.test, s) for s in (lender.train, lender.valid))
    if not (train and valid):
        raise ParalabError(
            f"{lender.label} has nothing to train or validate on but what {dataset.label} holds "
            "out. Take the pairs from another corpus."
        )
    return replace(lender, train=train, valid=valid)


def clear_of(held_out: Iterable[Cluster], clusters: Iterable[Cluster]) -> list[Cluster]:
    keys = _keys(held_out)
    return [cluster for cluster in clusters if keys.isdisjoint(map(alphanumeric_key, cluster))]


def _keys(clusters: Iterable[Cluster]) -> set[str]:
    return {alphanumeric_key(text) for cluster in clusters for text in cluster}
