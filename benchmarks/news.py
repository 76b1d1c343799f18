"""The judges' shares for any model, on 300 English sentences of newstest2017.

    PARALAB_CORPORA=path python benchmarks/news.py runs/set2seq-common > outputs.jsonl

Lines 10, 20, ... of the German-English set are the test. Lines 5, 15, ... are for tuning, with
--split valid. The outputs go to standard output, and the shares to standard error.

It needs the English side of WMT's test set, a sentence a line, in
path/translation/de-en/newstest2017.en.gz.
"""

import argparse
import json
import sys
import time

from corpora import corpus
from heading import heading

import paralab
from paralab.data.files.file import read_lines
from paralab.evaluation.evaluate import run_model, shares
from paralab.evaluation.judges import judged
from paralab.evaluation.protocols import figures
from paralab.evaluation.provenance import how_chosen
from paralab.inference.settings import PRESETS

FIRST_LINE = {"test": 10, "valid": 5}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--split", choices=FIRST_LINE, default="test")
    parser.add_argument("--preset", choices=PRESETS, default="best")
    options = parser.parse_args()
    file = corpus("translation/de-en/newstest2017.en.gz")
    sentences = list(read_lines(file))[FIRST_LINE[options.split] - 1 :: 10][:300]
    model = paralab.load(options.model)
    chosen = heading(sentences, options.model) | how_chosen(model, options.preset)

    start = time.monotonic()
    records = run_model(model, [[text] for text in sentences], preset=options.preset)[1]
    summary = {"items": len(records), "seconds": round(time.monotonic() - start), **chosen}
    summary["unanswered"] = 100 * sum(not record.paraphrases for record in records) / len(records)
    records = judged(records)
    print(*(record.to_json() for record in records), sep="\n")
    print(json.dumps(summary | figures(shares(records)), indent=1), file=sys.stderr)
