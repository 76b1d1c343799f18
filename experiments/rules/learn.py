"""The model `rules`: phrase rules from general text, with no sentence of Quora or WikiAnswers.

PARALAB_CORPORA=corpora python experiments/rules/learn.py OUT
"""

import json
import os
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

from paralab.data import ParaphraseDataModule
from paralab.data.dataset import Dataset
from paralab.data.files.file import read_lines
from paralab.inference.selector import load_rate
from paralab.inference.settings import SELECTOR
from paralab.ruler.rewriter import Rewriter
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.settings import RewritingSettings, TrialSettings
from paralab.ruler.trials import tried_rules

TRAINED_ON = "WMT21 to 23, Tatoeba and model-written sentences"


def clusters(corpora):
    """Translations of one sentence, and the model-written sentences of this model and `general`."""
    wmt = [json.loads(row)["sentences"] for row in read_lines(corpora / "general/wmt.jsonl.gz")]
    tatoeba = defaultdict(list)
    sides = (read_lines(corpora / f"translation/de-en/tatoeba.{side}.gz") for side in ("de", "en"))
    for german, english in zip(*sides, strict=True):
        tatoeba[german].append(english)
    files = sorted(Path(__file__).parents[1].glob("*/written/*.txt"))
    written = [line.split(" | ") for file in files for line in read_lines(file)]
    return [*written, *wmt, *tatoeba.values()]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new model folder")
    parser.add_argument("--reads", type=int, default=18_000)
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists")

    train = clusters(Path(os.environ["PARALAB_CORPORA"]))
    data = ParaphraseDataModule(Dataset(TRAINED_ON, False, train, [], []))
    # The model-written swaps are a small share of so much text, and all the rules are read anyway.
    settings = TrialSettings(options.reads, min_support=3, min_share=0)
    rules = tried_rules(data, load_rate(SELECTOR), settings)
    struck = set(read_lines(Path(__file__).parent / "struck.txt"))  # by a language model's reading
    # An example would be the corpora's own text.
    bare = Rulebook(e._replace(example=None) for e in rules if str(e.rule) not in struck)
    Rewriter(bare, decoding=RewritingSettings(rules=8)).save(options.out, "rules", TRAINED_ON)


if __name__ == "__main__":
    main()
