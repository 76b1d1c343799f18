"""Other test sets for a corpus. Training still holds no test sentence, nor a paraphrase of one."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from paralab.data.aligned import read_aligned
from paralab.data.clusters import Cluster, sentence_key
from paralab.data.dataset import Dataset
from paralab.data.download import sha256
from paralab.errors import ParalabError

log = logging.getLogger(__name__)


def around_test(dataset: Dataset, files: Sequence[Path]) -> Dataset:
    """`files` are the test's sources and then its references. The test keeps their order."""
    test = _read_items(files)
    corpus = [*dataset.train, *dataset.valid, *dataset.test]
    if not any(text != text.lower() for item in test for text in item):
        log.info("The test set is in lower case, so its sentences take the corpus's spelling")
        spelling = {sentence_key(text): text for cluster in corpus for text in cluster}
        test = [[spelling.get(sentence_key(text), text) for text in item] for item in test]
    keys = {sentence_key(text) for item in test for text in item}
    train, valid = (
        [cluster for cluster in clusters if keys.isdisjoint(map(sentence_key, cluster))]
        for clusters in ([*dataset.train, *dataset.test], dataset.valid)
    )
    if not (train and valid):
        raise ParalabError(
            "This test set leaves nothing to train or validate on. Give a smaller one."
        )
    lost = len(corpus) - len(train) - len(valid)
    return replace(
        dataset,
        name=f"{dataset.name}-given-test",
        train=train,
        valid=valid,
        test=test,
        sources=dataset.sources | {f"test: {path.name}": sha256(path) for path in files},
        dropped=dataset.dropped | {"clusters that hold a test sentence": lost},
    )


def with_held_out_pairs(dataset: Dataset, test_pairs: int, valid_pairs: int) -> Dataset:
    """Test and valid as so many pairs, each from a cluster of its own."""
    corpus = [*dataset.test, *dataset.valid, *dataset.train]
    paired = [cluster for cluster in corpus if len(cluster) > 1]
    held_out = test_pairs + valid_pairs
    if min(test_pairs, valid_pairs) < 1 or held_out >= len(paired):
        raise ParalabError(
            f"Cannot hold out {test_pairs:,} and {valid_pairs:,} pairs from {len(paired):,} "
            "clusters of paraphrases. Ask for at least 1 of each, and fewer in all."
        )
    pairs = [cluster[:2] for cluster in paired[:held_out]]
    lost = sum(len(cluster) - 2 for cluster in paired[:held_out])
    return replace(
        dataset,
        name=f"{dataset.name}-pairs",
        train=paired[held_out:] + [cluster for cluster in corpus if len(cluster) == 1],
        valid=pairs[test_pairs:],
        test=pairs[:test_pairs],
        dropped=dataset.dropped | {"further paraphrases of held-out pairs": lost},
    )


def _read_items(files: Sequence[Path]) -> list[Cluster]:
    if len(files) < 2:
        raise ParalabError("Give --test a file of sources, and then one or more of references.")
    items = []
    for number, (source, *references) in enumerate(zip(*read_aligned(files), strict=True), start=1):
        if not (source and any(references)):
            raise ParalabError(f"Line {number} of the test set needs a source and a reference.")
        items.append([" ".join(text.split()) for text in (source, *references) if text])
    if not items:
        raise ParalabError(f"{files[0]} is empty. Give a test set with an item a line.")
    return items
