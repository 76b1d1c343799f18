"""Fit the logistic regressions of models/raters/calibration.json to the validation ratings.

    python experiments/raters/calibrate.py

It also prints what each `min_score` would accept. Run it after fit.py.
"""

import json
from importlib.resources import files
from pathlib import Path

import numpy as np
import ratings
from sklearn.linear_model import LogisticRegression

from paralab.evaluation import judges
from paralab.inference.guard import Guard
from paralab.inference.selector import joint_logit, overlap_features
from paralab.models.rater import Adapter, Rater
from paralab.text.spellings import respelled


def logistic(features: list[list[float]], passed: list[bool]) -> list[float]:
    """The bias, and then the weights."""
    fitted = LogisticRegression(C=100).fit(features, passed)
    return [round(float(x), 4) for x in (*fitted.intercept_, *fitted.coef_[0])]


def unbiased(logits: list[float], passed: list[bool]) -> list[float]:
    """Moved so that the judge passes as many as people do. At 50% it would pass more."""
    _, slope = logistic([[x] for x in logits], passed)
    return [round(-slope * float(np.quantile(logits, 1 - np.mean(passed))), 4), slope]


def is_clear(rating: ratings.Rating) -> bool:
    return not Guard(rating.source).fault(respelled(rating.source, rating.output))


def main() -> None:
    valid = ratings.paraphrases("valid")
    pairs = [(r.source, r.output) for r in map(ratings.recased, valid)]
    passed, clear = np.array([r.passed for r in valid]), np.array(list(map(is_clear, valid)))
    rated = Rater.load(Adapter.named("selector")).rate(pairs)
    joint = np.array([[joint_logit(*logits)] for logits in rated])
    found = {"selector": logistic(joint[clear], passed[clear])}
    logits = found["selector"][0] + found["selector"][1] * joint
    found["refused"] = logistic(logits[~clear], passed[~clear])

    train = list(filter(is_clear, ratings.paraphrases("train")))
    overlaps = [overlap_features(r.source, r.output) for r in train]
    found["overlap"] = logistic(overlaps, [r.passed for r in train])

    meaning, grammar = zip(*judges.logits(pairs), strict=True)
    found["kept"] = unbiased(meaning, [r.meaning for r in valid])
    asked = [(x, r.grammar) for x, r in zip(grammar, valid, strict=True) if r.grammar is not None]
    found["fluent"] = unbiased(*zip(*asked, strict=True))
    lines = ",\n".join(f' "{name}": {json.dumps(weights)}' for name, weights in found.items())
    Path(str(files("paralab.models")), "raters", "calibration.json").write_text(
        f"{{\n{lines}\n}}\n"
    )

    reworded = np.array([judges.is_reworded(*pair) for pair in pairs])
    scores = 1 / (1 + np.exp(-logits[:, 0]))
    for least in np.arange(0.5, 0.95, 0.025):
        accepted = reworded & clear & (scores >= least)
        recall = (accepted & passed).sum() / (reworded & passed).sum()
        print(
            f"min_score {least:.3f}: precision {passed[accepted].mean():.1%}, recall {recall:.1%}"
        )


if __name__ == "__main__":
    main()
