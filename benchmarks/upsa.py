"""set2seq beside UPSA's published outputs, on every tenth of UPSA's Quora test items.

    PARALAB_CORPORA=path python benchmarks/upsa.py runs/upsa

It prepares, trains and scores in that folder, and skips what is done. Lines 10, 20, ... are the
test. Lines 5, 15, ... are for tuning, with --split valid. Training holds the cluster of neither.
Of those 2,000 it scores the first --items, with the hybrid or other --decoders, at novelty 0.

It needs Quora's pairs in path/quora/, and in path/published/upsa-quora/ the 20,000 lines that
UPSA's authors released, as sources.txt, references.txt and outputs.txt.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from corpora import corpus
from heading import heading

from paralab.cli import main
from paralab.data.corpora import build_quora
from paralab.data.dataset import Dataset
from paralab.data.files.file import read_lines
from paralab.data.splits import around_test
from paralab.evaluation.evaluate import run_model, score_records
from paralab.evaluation.judges import judged
from paralab.evaluation.provenance import how_chosen
from paralab.evaluation.results import METRICS, Record, write_results
from paralab.methods import load
from paralab.set2seq.settings import Decoder

FIRST_LINE = {"test": 10, "valid": 5}
RECIPE = Path(__file__).parents[1] / "experiments" / "set2seq.yaml"


def published(name: str) -> list[str]:
    return list(read_lines(corpus(f"published/upsa-quora/{name}.txt")))


def prepare(folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        files = [Path(scratch, f"{name}.txt") for name in ("sources", "references")]
        for file in files:
            file.write_text("\n".join(published(file.stem)[4::5]), encoding="utf-8")
        dataset = around_test(build_quora(corpus("quora")), files)
    train, valid, test = dataset.train + dataset.valid, dataset.test[::2], dataset.test[1::2]
    replace(dataset, name="quora-upsa", train=train, valid=valid, test=test).save(folder)


def score(folder: Path, split: str, items: int, decoders: list[Decoder]) -> list[Path]:
    """The models read the corpus's spelling, but all are scored against UPSA's own files."""
    sources, references, upsa = (
        published(name)[FIRST_LINE[split] - 1 :: 10][:items]
        for name in ("sources", "references", "outputs")
    )
    clusters = Dataset.load(folder / "data").split(split)[:items]
    model, made = load(folder / "run"), heading([sources, references], folder / "run")
    results = {system: folder / f"{split}-{items}" / system for system in (*decoders, "upsa")}
    for system, result in results.items():
        if result.exists():
            continue
        outputs, chosen = upsa, {}
        if system != "upsa":
            chosen = how_chosen(model, "best", 0.0)
            _, written = run_model(model.with_decoder(system), clusters, novelty=0.0)
            outputs = [own.output for own in written]
        records = [
            Record(source, [{"text": output}], [reference])
            for source, output, reference in zip(sources, outputs, references, strict=True)
        ]
        scores = score_records(records := judged(records), "set2seq") | chosen
        own = made | ({} if chosen else {"training": None})
        write_results(result, None, "quora-upsa", split, records, {"scores": scores}, own)
    return list(results.values())


def paralab(*arguments: object) -> None:
    if status := main(list(map(str, arguments))):
        sys.exit(status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=FIRST_LINE, default="test")
    parser.add_argument("--items", type=int, default=2000)
    parser.add_argument("--decoders", nargs="+", choices=get_args(Decoder), default=["hybrid"])
    options = parser.parse_args()
    folder = options.folder
    if not (folder / "data").exists():
        prepare(folder / "data")
    if not (folder / "run" / METRICS).exists():
        flags = ["--report_split", "valid", "--report_items", 4, "--out", folder / "run"]
        paralab("train", "set2seq", "--config", RECIPE, "--data", folder / "data", *flags)
    paralab("compare", *score(folder, options.split, options.items, options.decoders))
