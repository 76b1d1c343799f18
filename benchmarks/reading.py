"""A blind reading of systems' first outputs, as in docs/agreement.md.

    paralab paraphrase MODEL --input sentences.txt --format jsonl > system.jsonl
    python benchmarks/reading.py sheets FOLDER system.jsonl other.jsonl
    python benchmarks/reading.py tally FOLDER system.jsonl other.jsonl

In between, each reader gets one sheet, and writes sheetN.labels beside it, with lines as `17 good`.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

from paralab.evaluation.report import table

READERS = range(2)
LABELS = ("good", "slight", "wrong")
BRIEF = """\
Each item has a sentence (A) and a rewording of it (B). Read each yourself, and give it one label.

| Label | Means | For "Why is hot water heavier than cold?" |
|---|---|---|
| good | The same meaning, sound grammar, and another word or order that matters \
| What makes hot water weigh more than cold? |
| slight | Faithful and sound, but hardly changed | Why's hot water heavier than cold water? |
| wrong | Anything added, lost or shifted (tense, person, number, kind of sentence), \
or a new fault of grammar | Why is hot water more powerful than cold? |

"""
Pair = tuple[str, str]  # the output is empty where there was none


def first_outputs(path: Path) -> list[Pair]:
    answers = map(json.loads, path.read_bytes().splitlines())
    return [(a["source"], a["paraphrases"][0]["text"] if a["paraphrases"] else "") for a in answers]


def shuffled(systems: list[Path]) -> list[list[Pair]]:
    """Every pair once, in each reader's order."""
    pairs = sorted({pair for path in systems for pair in first_outputs(path) if pair[1]})
    orders = []
    for reader in READERS:
        random.Random(reader).shuffle(pairs)
        orders.append(list(pairs))
    return orders


def sheets(folder: Path, systems: list[Path]) -> None:
    folder.mkdir(parents=True)
    for reader, pairs in enumerate(shuffled(systems)):
        items = (f"{number}.\nA: {a}\nB: {b}\n\n" for number, (a, b) in enumerate(pairs, start=1))
        (folder / f"sheet{reader}.txt").write_text(BRIEF + "".join(items), encoding="utf-8")


def tally(folder: Path, systems: list[Path]) -> None:
    readings = []
    for reader, pairs in enumerate(shuffled(systems)):
        words = (folder / f"sheet{reader}.labels").read_text().split()
        labels = dict(zip(map(int, words[::2]), words[1::2], strict=True))
        if set(labels) != set(range(1, len(pairs) + 1)) or set(labels.values()) - set(LABELS):
            raise SystemExit(f"sheet{reader}.labels needs one of {LABELS} for each of its items.")
        readings.append({pair: labels[number] for number, pair in enumerate(pairs, start=1)})
    rows = [["System", *LABELS, "none"]]
    for path in systems:
        counts = Counter(r.get(pair, "none") for pair in first_outputs(path) for r in readings)
        rows.append([path.stem, *(f"{counts[name] / counts.total():.1%}" for name in rows[0][1:])])
    agreed = sum(len({r[pair] for r in readings}) == 1 for pair in readings[0])
    print(table(rows, "markdown"), f"\n\nThe readers agree on {agreed} of {len(readings[0])}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["sheets", "tally"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("systems", type=Path, nargs="+")
    options = parser.parse_args()
    {"sheets": sheets, "tally": tally}[options.step](options.folder, options.systems)
