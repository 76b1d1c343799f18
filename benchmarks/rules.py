"""Whether the rules earn their place: RULER beside a generator trained as long without them.

    make train-ruler DATASET=quora
    make train-ruler DATASET=quora RUN=runs/no-rules ARGS='--beta.hinted 0'
    python benchmarks/rules.py runs/ruler-quora runs/no-rules data/quora runs/ablation

It prints iBLEU, and the number of good paraphrases among five, with paired differences. What is
already in the last folder is not computed again.
"""

import argparse
import json
import math
from pathlib import Path
from statistics import mean

import paralab
from paralab.data.dataset import Dataset
from paralab.evaluation.bootstrap import Tally
from paralab.evaluation.evaluate import as_items, items, run_model
from paralab.evaluation.judges import judged
from paralab.evaluation.protocols import get_protocol
from paralab.evaluation.results import Record, read_records
from paralab.io import write_text
from paralab.text.words import split_words

SCORED, JUDGED = 1000, 200


def candidates(model, clusters) -> int:
    """How many it draws for an input beside its beam, on average, rounded up."""
    settings = model.decoding
    drafts = ({d.words for d in model.rules.drafts(split_words(c[0]))} for c in clusters)
    drafted = mean(min(len(own), settings.rules) for own in drafts)
    return settings.search.width + math.ceil(drafted * (settings.per_rule + 1))


def saved(path: Path, compute) -> list[Record]:
    if not path.exists():
        write_text(path, "".join(record.to_json() + "\n" for record in compute()))
    return read_records(path)


def measure(model, clusters, folder: Path) -> dict[str, Tally]:
    def five_judged():
        records = run_model(model, clusters[:JUDGED], n=5)[1]
        return judged([r._replace(paraphrases=[p]) for r in records for p in r.paraphrases])

    best = saved(folder / "best.jsonl", lambda: run_model(model, clusters)[1])
    good = [r.source for r in saved(folder / "five.jsonl", five_judged) if r.verdict["good"]]
    counts = [[good.count(cluster[0]), 1] for cluster in clusters[:JUDGED]]
    return {
        "ibleu": get_protocol("ruler").tally(as_items(best))["ibleu"],
        "good_of_five": Tally(counts, lambda sums: sums[0] / sums[1]),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("ruler", "no_rules", "data", "folder"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    clusters = items(Dataset.load(options.data), "test", SCORED)
    ruler = paralab.load(options.ruler)
    width = candidates(ruler, clusters)
    ours = measure(ruler, clusters, options.folder / "ruler")
    plain = paralab.load(options.no_rules, {"search.width": width})
    theirs = measure(plain, clusters, options.folder / "no-rules")
    results = {
        name: {
            "with_rules": ours[name].value,
            "without": theirs[name].value,
            "difference": ours[name].minus(theirs[name])._asdict(),
        }
        for name in ours
    }
    print(json.dumps({"candidates": width + ruler.decoding.beam, **results}, indent=1))
