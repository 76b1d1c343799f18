"""Do slots and intents survive `paralab augment`? It is given 500 rows of SNIPS as a Rasa file.

    python benchmarks/slots.py [--split valid] FOLDER MODEL [flags of `paralab augment`]

The output is read again without paralab's own parser. The figures go to standard output as JSON,
and each row's first paraphrase to FOLDER/outputs.jsonl. It needs the extra `benchmarks`, and
$PARALAB_CORPORA/intents/snips/SPLIT.csv.gz, whose texts have their slots as [value](name).
"""

import argparse
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import yaml
from corpora import corpus
from few_shot import claim, read
from heading import heading

from paralab.io import write_text

ROWS = 500
SLOT = re.compile(r"\[([^]]+)\]\(([^)]+)\)")


def as_rasa(rows):
    lines = ['version: "3.1"', "nlu:"]
    for intent in sorted({intent for _, intent in rows}):
        lines += [f"- intent: {intent}", "  examples: |"]
        lines += (f"    - {text}" for text, own in rows if own == intent)
    return "\n".join([*lines, ""])


def parsed(path):
    items = yaml.safe_load(path.read_text(encoding="utf-8"))["nlu"]
    return [(line[2:], item["intent"]) for item in items for line in item["examples"].splitlines()]


def grouped(out):
    """Each original, with the rows that follow it."""
    groups = {}
    marks = Path(f"{out}.origins").read_text(encoding="utf-8").splitlines()
    for row, line in zip(parsed(out), marks, strict=True):
        groups.setdefault(line.split("\t")[0], []).append(row)
    return list(groups.values())


def slots(text):
    return sorted(SLOT.findall(text))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["test", "valid"], default="test")
    parser.add_argument("folder", type=Path)
    parser.add_argument("augment", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    claim(options.folder, [options.split, *options.augment])
    given, out = options.folder / "nlu.yml", options.folder / "more.yml"
    rows = read(corpus(f"intents/snips/{options.split}.csv.gz"))
    results = heading(rows, options.augment[0])
    if not out.exists():
        write_text(given, as_rasa(random.Random(0).sample(rows, ROWS)))
        command = ["paralab", "augment", *options.augment, "--input", given, "--out", out]
        subprocess.run([sys.executable, "-m", *command], check=True, stdout=sys.stderr)
    groups = grouped(out)
    pairs = [(old, row) for old, *new in groups for row in new]
    firsts = (
        json.dumps({"source": old[0], "paraphrases": [{"text": text} for text, _ in new[:1]]})
        for old, *new in groups
    )
    write_text(options.folder / "outputs.jsonl", "\n".join([*firsts, ""]))
    results |= {
        "split": options.split,
        "rows": len(groups),
        "originals_kept": [old for old, *_ in groups] == parsed(given),
        "share_paraphrased": sum(len(group) > 1 for group in groups) / len(groups),
        "paraphrases": len(pairs),
        "slots": sum(len(slots(old[0])) for old, _ in pairs),
        "with_a_changed_slot": sum(slots(old[0]) != slots(new[0]) for old, new in pairs),
        "with_a_changed_intent": sum(old[1] != new[1] for old, new in pairs),
    }
    print(json.dumps(results, indent=1))
