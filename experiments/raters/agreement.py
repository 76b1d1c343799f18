"""How far `paralab check` and the judge agree with people: the tables of docs/agreement.md.

python experiments/raters/agreement.py valid|test
"""

import json
import sys

import numpy as np
import ratings
from sklearn.metrics import roc_auc_score

import paralab
from paralab.evaluation import judges
from paralab.evaluation.provenance import digest, provenance
from paralab.evaluation.report import table
from paralab.inference.runtime import number_format
from paralab.inference.selector import calibrated


def agreement(people: np.ndarray, scores: np.ndarray, accepted: np.ndarray) -> list[str]:
    shares = people.mean(), accepted.mean(), people[accepted].mean(), accepted[people].mean()
    return [
        f"{len(people):,}",
        *(f"{x:.1%}" for x in shares),
        f"{roc_auc_score(people, scores):.3f}",
    ]


def show(title: str, rows: list[tuple[str, bool, float, bool]]) -> None:
    """Each row has a set, people's verdict, a score and our verdict."""
    sets, *columns = map(np.array, zip(*rows, strict=True))
    cells = [[title, "Ratings", "People pass", "It passes", "Precision", "Recall", "AUC"]]
    cells += [[name, *agreement(*(c[sets == name] for c in columns))] for name in sorted(set(sets))]
    print(table([*cells, ["All", *agreement(*columns)]], "markdown"), end="\n\n")


def main(split: str) -> None:
    rated = ratings.paraphrases(split)
    recipe = {"command": f"python experiments/raters/agreement.py {split}"}
    formats = {"selector": number_format("auto"), "judge": "float32"}
    print(json.dumps(provenance(recipe, digest(rated), formats), indent=1), end="\n\n")
    checks = paralab.check([r.source for r in rated], [r.output for r in rated])
    both = list(zip(rated, checks, strict=True))
    changed = [(r, c) for r, c in both if judges.is_reworded(r.source, r.output)]
    show("check", [(r.set, r.passed, c.score, c.accepted) for r, c in changed])

    cells = [["score", "Ratings", "Mean score", "People pass"]]
    for low, high in [(0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 0.9), (0.9, 1)]:
        if found := [(c.score, r.passed) for r, c in both if low < c.score <= high]:
            means = (f"{x:.2f}" for x in np.mean(found, 0))
            cells.append([f"{low} to {high}", f"{len(found):,}", *means])
    print(table(cells, "markdown"), end="\n\n")

    logits = judges.logits([(r.source, r.output) for r in rated])
    for column, (share, asked) in enumerate([("kept", "meaning"), ("fluent", "grammar")]):
        scores = (calibrated(share, [found[column]]) for found in logits)
        rows = [(r.set, getattr(r, asked), x, x >= 0.5) for r, x in zip(rated, scores, strict=True)]
        show(share, [row for row in rows if row[1] is not None])


if __name__ == "__main__":
    main(*sys.argv[1:])
