"""From a corpus's name to a prepared dataset folder."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from paralab.data.corpora import build_mscoco, build_quora, build_twitter, build_wikianswers
from paralab.data.custom import build_custom
from paralab.data.dataset import SPLITS, Dataset
from paralab.data.files.columns import Columns
from paralab.data.sample import build_sample
from paralab.data.splits import (
    around_test,
    find_leaks,
    with_held_out_pairs,
    with_references,
    without_leaks,
)
from paralab.errors import ParalabError
from paralab.io import is_free, user_path

log = logging.getLogger(__name__)

PUBLISHED = {
    "quora": build_quora,
    "wikianswers": build_wikianswers,
    "mscoco": build_mscoco,
    "twitter": build_twitter,
}
CORPORA = (*PUBLISHED, "sample", "common", "custom")

# Without their endings. Users' own files are named train, part-00000 or captions_train2017 too.
_PUBLISHERS_FILES = {
    "quora": r"quora_duplicate_questions|QQP|QQP-clean|data_qqp",
    "wikianswers": r"wikianswers-paraphrases-1|data_paralex",
    "mscoco": r"annotations_trainval2017",
    "twitter": r"Twitter_URL_Corpus_\w+",
}


def prepare(
    name: str,
    raw: Path | str | Sequence[Path] | None = None,
    out: Path | str | None = None,
    seed: int = 0,
    *,
    max_clusters: int | None = None,
    columns: Columns | None = None,
    test: Sequence[Path] | None = None,
    pairs: Sequence[int] | None = None,
    max_references: int | None = None,
    drop_leaks: bool = False,
) -> Dataset:
    """Build the corpus `name` and save it in `out`, data/NAME by default. Never overwrites.

    `test` gives the files of a test set to build around, or `pairs` the sizes of test and valid.
    """
    paths = [user_path(p) for p in ([raw] if isinstance(raw, Path | str) else raw or [])]
    built = dataset = _build(name, paths, seed, max_clusters, columns)
    if pairs:
        dataset = with_held_out_pairs(dataset, *pairs)
    if test:
        dataset = around_test(dataset, test)
    if pairs or max_references is not None:
        dataset = with_references(dataset, 1 if max_references is None else max_references)
    if drop_leaks:
        dataset = without_leaks(dataset)
    out = user_path(out or f"data/{name}{dataset.name.removeprefix(built.name)}")
    if is_free(out):
        dataset.save(out)
        log.info("Wrote %s to %s", dataset.label, out)
    elif _holds(out, dataset):
        log.info("%s already holds %s", out, dataset.label)
    else:
        raise ParalabError(
            f"{out} exists and holds something other than this {name} dataset with seed {seed}. "
            "Remove it, or choose another folder with --out."
        )
    return dataset


def open_dataset(path: Path | None) -> Dataset:
    """A prepared folder, a file that `prepare custom` reads unaided, or with no path the sample."""
    if path is None:
        return build_sample()
    if path.is_file():
        return build_custom([path], name=path.name.split(".")[0] or "custom")
    return Dataset.load(path)


def is_public(dataset: Dataset) -> bool:
    """The sample, or a corpus read from its publisher's files alone. The corpus's name does not
    tell, since a user's own text may be in its layout."""
    corpus = dataset.name.split("-")[0]
    if corpus not in _PUBLISHERS_FILES or not dataset.sources:
        return corpus == "sample" and dataset.synthetic and not dataset.sources
    return all(re.fullmatch(_PUBLISHERS_FILES[corpus], f.split(".")[0]) for f in dataset.sources)


def summary(dataset: Dataset) -> str:
    """The size of each split, what was dropped, and whether the splits leak."""
    lines = [f"{dataset.label}, split with seed {dataset.split_seed}"]
    for name, count in dataset.counts.items():
        lines.append(
            f"  {name:<8}{count['clusters']:>9,} clusters {count['sentences']:>9,} sentences"
        )
    lines += [f"  dropped {count:>9,} {reason}" for reason, count in dataset.dropped.items()]
    lines += [f"  note: {note}" for note in dataset.notes]
    leaks = find_leaks(dataset)
    verdict = (
        f"{leaks.sentences:,} sentences are in two splits, and {leaks.test_inputs:,} test inputs "
        f"({leaks.test_inputs / len(dataset.test):.1%}) are in train. That rewards memory; "
        "--drop-leaks removes them from train and valid"
    )
    lines.append(f"  leak check: {verdict if leaks.sentences else 'no sentence is in two splits'}")
    return "\n".join(lines)


def _build(
    name: str, raw: list[Path], seed: int, max_clusters: int | None, columns: Columns | None
) -> Dataset:
    if name not in CORPORA:
        raise ParalabError(f"There is no corpus {name!r}. Choose from {', '.join(CORPORA)}.")
    if name in ("common", "custom"):
        return build_custom(raw, seed, max_clusters, columns, name)
    if len(raw) > 1 or columns not in (None, Columns()):
        raise ParalabError("Several --raw paths, and flags for columns, are for `prepare custom`.")
    if name in PUBLISHED:
        return PUBLISHED[name](raw[0] if raw else None, seed, max_clusters)
    if raw or max_clusters:
        raise ParalabError(
            "The sample is generated, whole. Leave out --raw and --max-clusters, or name a corpus."
        )
    return build_sample(seed)


def _holds(folder: Path, dataset: Dataset) -> bool:
    """Checksums are not compared, since the same corpus gzipped has another."""
    try:
        found = Dataset.load(folder)
    except ParalabError:
        return False
    return found.label == dataset.label and all(found.split(s) == dataset.split(s) for s in SPLITS)
