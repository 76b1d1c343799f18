"""Where rules earn their place: RULER beside a generator that has none.

    python benchmarks/rules.py data/quora data/wikianswers runs/ablation
    python benchmarks/rules.py data/quora data/wikianswers runs/ablation-full --run runs/ruler-quora

The first trains experiments/ruler-few.yaml on 3,000 of Quora's pairs with three seeds, with rules
and without. The second takes one finished run, and turns its rules off. Without rules the beam is
widened to as many candidates. It prints the judge's count of good paraphrases for an input, of the
first and of five, with paired differences. What is already in the folder is not computed again.
"""

import argparse
import json
import random
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import mean

from heading import heading

import paralab
from paralab.cli import main as command
from paralab.data.dataset import Dataset
from paralab.evaluation.bootstrap import Tally
from paralab.evaluation.evaluate import items, run_model
from paralab.evaluation.judges import judged
from paralab.evaluation.provenance import digest
from paralab.evaluation.results import read_records
from paralab.io import write_text

RECIPE = Path(__file__).parents[1] / "experiments" / "ruler-few.yaml"
NO_RULES = ["--beta.hinted=0", "--trials.reads=0", "--alpha.steps=1", "--learner.steps=1"]
PAIRS, SEEDS = 3000, 3


def trained(quora: Dataset, folder: Path, seed: int) -> list[Path]:
    """Each seed has its own pairs, one from a cluster."""
    if not (data := folder / "data").exists():
        paired = [cluster[:2] for cluster in quora.train if cluster[1:]]
        replace(quora, train=random.Random(seed).sample(paired, PAIRS)).save(data)
    runs = {folder / "rules": [], folder / "no-rules": NO_RULES}
    for run, flags in runs.items():
        options = ["--config", RECIPE, "--data", data, "--out", run, "--seed", seed, *flags]
        if not (run / "metrics.json").exists() and command(["train", "ruler", *map(str, options)]):
            raise SystemExit(1)
    return list(runs)


def width(model, clusters) -> int:
    """How many candidates it draws for an input, on average."""
    settings = model.decoding
    chains = (islice(model.chains(cluster[0]), settings.rules) for cluster in clusters)
    drafted = mean(sum(len(chain.steps) + settings.per_rule for chain in own) for own in chains)
    return settings.search.width + round(drafted)


def good(model, clusters, path: Path) -> dict[str, list[int]]:
    if not path.exists():
        records = run_model(model, clusters, n=5)[1]
        rows = judged([r._replace(paraphrases=[p]) for r in records for p in r.paraphrases])
        write_text(path, "".join(row.to_json() + "\n" for row in rows))
    rows = read_records(path)
    verdicts = [[r.verdict["good"] for r in rows if r.source == c[0]] for c in clusters]
    return {"first": [sum(v[:1]) for v in verdicts], "of_five": [sum(v) for v in verdicts]}


def compared(run: Path, plain: Path, clusters, stem: Path) -> dict:
    ruler = paralab.load(run)
    without = paralab.load(plain, {"search.width": width(ruler, clusters)}).without_rules()
    counts = (
        good(model, clusters, stem.with_name(f"{stem.name}-{name}.jsonl"))
        for name, model in [("rules", ruler), ("no-rules", without)]
    )
    ours, theirs = (
        {name: Tally([[n, 1] for n in row], lambda sums: sums[0] / sums[1]) for name, row in rows}
        for rows in map(dict.items, counts)
    )
    return {"items": len(clusters), "candidates": without.decoding.search.width} | {
        name: {
            "with_rules": ours[name].value,
            "without": theirs[name].value,
            "difference": ours[name].minus(theirs[name])._asdict(),
        }
        for name in ours
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("quora", "wikianswers", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--run", type=Path, help="a finished run, in place of the six")
    parser.add_argument("--items", type=int, default=100, help="of each test split")
    options = parser.parse_args()
    corpora = {name: Dataset.load(getattr(options, name)) for name in ("quora", "wikianswers")}
    results = heading(list(map(digest, corpora.values())), options.run)
    for seed in range(1 if options.run else SEEDS):
        (folder := options.folder / f"seed-{seed}").mkdir(parents=True, exist_ok=True)
        runs = [options.run] * 2 if options.run else trained(corpora["quora"], folder, seed)
        results[folder.name] = {
            name: compared(*runs, items(corpus, "test", options.items), folder / name)
            for name, corpus in corpora.items()
        }
    print(json.dumps(results, indent=1))
