"""From a corpus's name to a prepared dataset folder."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from paralab.data.dataset import SPLITS, Dataset
from paralab.data.quora import build_quora
from paralab.data.resplit import around_test, with_held_out_pairs
from paralab.data.sample import build_sample
from paralab.data.sentences import build_sentences
from paralab.errors import ParalabError

log = logging.getLogger(__name__)


def _build_sample(raw: Path | None, seed: int) -> Dataset:
    if raw is not None:
        raise ParalabError(
            "The sample is generated and reads no file. Leave out --raw, or name the corpus "
            f"that {raw} holds."
        )
    return build_sample(seed)


CORPORA: dict[str, Callable[[Path | None, int], Dataset]] = {
    "common": partial(build_sentences, "common"),
    "quora": build_quora,
    "sample": _build_sample,
}


def prepare(
    name: str,
    raw: Path | None = None,
    out: Path | None = None,
    seed: int = 0,
    test: Sequence[Path] | None = None,
    pairs: Sequence[int] | None = None,
) -> Dataset:
    """Build the corpus `name` and save it in `out`, data/NAME by default. Never overwrites.

    `test` gives the files of a test set to build around, or `pairs` the sizes of test and valid.
    """
    if name not in CORPORA:
        raise ParalabError(f"There is no corpus {name!r}. Choose from {', '.join(CORPORA)}.")
    dataset = CORPORA[name](None if raw is None else Path(raw).expanduser(), seed)
    if pairs:
        dataset = with_held_out_pairs(dataset, *pairs)
    if test:
        dataset = around_test(dataset, test)
    out = Path("data", dataset.name) if out is None else Path(out)
    if _is_free(out):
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
    """A prepared folder, a text file with a sentence a line, or with no path the sample."""
    if path is None:
        return build_sample()
    return build_sentences(path.name.split(".")[0], path) if path.is_file() else Dataset.load(path)


def summary(dataset: Dataset) -> str:
    """The size of each split, and what was dropped."""
    lines = [f"{dataset.label}, split with seed {dataset.split_seed}"]
    for name, count in dataset.counts.items():
        lines.append(
            f"  {name:<8}{count['clusters']:>8,} clusters {count['sentences']:>9,} sentences"
        )
    lines += [f"  dropped {count:>8,} {reason}" for reason, count in dataset.dropped.items()]
    return "\n".join(lines)


def _is_free(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _holds(folder: Path, dataset: Dataset) -> bool:
    """Checksums are not compared, since the same corpus gzipped has another."""
    try:
        found = Dataset.load(folder)
    except ParalabError:
        return False
    return found.label == dataset.label and all(found.split(s) == dataset.split(s) for s in SPLITS)
