"""set2seq beside UPSA's published outputs, on every tenth of UPSA's Quora test items.

    PARALAB_CORPORA=path python benchmarks/upsa.py runs/upsa

It prepares, trains and scores in that folder, and skips what is done. Lines 10, 20, ... are the
test. Lines 5, 15, ... are for tuning, with --split valid. Training holds the cluster of neither.
"""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from paralab.cli import main
from paralab.data.corpora.quora import build_quora
from paralab.data.files.textfile import read_lines
from paralab.data.resplit import around_test

FIRST_LINE = {"test": 10, "valid": 5}
RECIPE = Path(__file__).parents[1] / "experiments" / "set2seq.yaml"


def prepare(corpora: Path, folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        files = [
            write_tenths(corpora, name, 5, 5, Path(scratch)) for name in ("sources", "references")
        ]
        dataset = around_test(build_quora(corpora / "quora"), files)
    train, held_out = dataset.train + dataset.valid, dataset.test
    replace(dataset, name="quora-upsa", train=train, valid=held_out[::2], test=held_out[1::2]).save(
        folder
    )


def write_tenths(corpora: Path, name: str, first: int, step: int, folder: Path) -> Path:
    lines = list(read_lines(corpora / "published" / "upsa-quora" / f"{name}.txt"))
    path = folder / f"{name}.txt"
    path.write_text("".join(f"{line}\n" for line in lines[first - 1 :: step]), encoding="utf-8")
    return path


def paralab(*arguments: object) -> None:
    if status := main(list(map(str, arguments))):
        sys.exit(status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=FIRST_LINE, default="test")
    parser.add_argument("--train-only", action="store_true")
    options = parser.parse_args()
    corpora, folder, split = Path(os.environ["PARALAB_CORPORA"]), options.folder, options.split
    if not (folder / "data").exists():
        prepare(corpora, folder / "data")
    if not (folder / "run").exists():
        flags = ["--report_split", "valid", "--report_items", 32, "--out", folder / "run"]
        paralab("train", "set2seq", "--config", RECIPE, "--data", folder / "data", *flags)
