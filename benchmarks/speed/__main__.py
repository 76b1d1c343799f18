"""Speed beside the peers, and memory: `make bench DATASET=quora`, on an idle machine.

    python benchmarks/speed RUN DATA [--only PART ...]

RUN is a finished RULER run with its checkpoints, and DATA the dataset that it was trained on. The
figures go to standard output as JSON.
"""

import argparse
import json
import shlex
import sys
from pathlib import Path

import decoding
import evaluator
import paraphrasing
import torch
import training

from paralab.data.dataset import Dataset
from paralab.evaluation.provenance import digest, provenance
from paralab.evaluation.results import training_of
from paralab.inference.runtime import number_format

PARTS = {
    "evaluator": evaluator.measure,
    "decoding": decoding.measure,
    "paraphrasing": paraphrasing.measure,
    "memory": paraphrasing.memory,
    "start_up": paraphrasing.start_up,
    "training": training.measure,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    dataset = Dataset.load(options.data)
    formats, cpu = {"pretrained": number_format("auto")}, torch.backends.cpu.get_cpu_capability()
    results = provenance({"command": shlex.join(["python", *sys.argv])}, digest(dataset), formats)
    results |= {"instructions": cpu, "dataset": dataset.label, "training": training_of(options.run)}
    results["parts"] = {}
    for part in options.only:
        results["parts"][part] = PARTS[part](options.run, dataset)
        print(part, results["parts"][part], file=sys.stderr)
    print(json.dumps(results, indent=1))
