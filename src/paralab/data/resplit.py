"""Other test sets for a corpus. Training still holds no test sentence, nor a paraphrase of one."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from paralab.data.clusters import Cluster, families
from paralab.data.dataset import Dataset
from paralab.data.files.columns import REFERENCE, Column, read_aligned
from paralab.data.files.download import sha256
from paralab.data.keys import strict_key
from paralab.data.splits import without_leaks
from paralab.errors import ParalabError

log = logging.getLogger(__name__)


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
