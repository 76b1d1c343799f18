"""What the benchmarks of augmentation share: few examples, their paraphrases, and a classifier."""

import csv
import random
import shlex
import subprocess
import sys
from statistics import fmean

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from xopen import xopen

from paralab.evaluation.bootstrap import Tally
from paralab.evaluation.provenance import commit
from paralab.io import staged, write_text

SEEDS = 3


def read(path):
    with xopen(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def examples(rows, shots, seed):
    """In rounds of one for each intent, so that the fewer shots are the first of the more."""
    by_intent = {}
    for row in random.Random(seed).sample(rows, len(rows)):
        by_intent.setdefault(row[1], []).append(row)
    return [own[shot] for shot in range(shots) for own in by_intent.values()]


def claim(folder, arguments):
    """So that old paraphrases are never reported under new flags, or a new commit."""
    path, text = folder / "arguments.txt", f"{shlex.join(arguments)} at {commit()}"
    if path.exists() and (before := path.read_text(encoding="utf-8")) != text:
        sys.exit(f"{folder} holds the paraphrases of `{before}`. Name another folder.")
    write_text(path, text)


def paraphrases(rows, path, arguments):
    """Each new text, with the number of its original."""
    out = path.with_suffix(".augmented.csv")
    if not out.exists():
        with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text", "intent"], *rows])
        files = ["--input", path, "--column", "text", "--out", out]
        command = [sys.executable, "-m", "paralab", "augment", *arguments, *files]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return [(text, int(origin) - 1) for text, _, origin, score in read(out) if score]


def tfidf():
    return TfidfVectorizer(sublinear_tf=True)


def trial(rows, new, held_out, features, **peers):
    """The hits of each arm. All but the plain one add as many rows to each example.

    A peer is a function from the repeated texts to its own.
    """

    def hits(rows):
        classifier = make_pipeline(features(), LogisticRegression(C=10, max_iter=1000))
        guesses = classifier.fit(*zip(*rows, strict=True)).predict([text for text, _ in held_out])
        return [int(guess == intent) for guess, (_, intent) in zip(guesses, held_out, strict=True)]

    repeated, intents = zip(*(rows[origin] for _, origin in new), strict=True)
    arms = {
        "repeated": repeated,
        **{name: peer(repeated) for name, peer in peers.items()},
        "paraphrased": [text for text, _ in new],
    }
    return {"plain": hits(rows)} | {
        arm: hits([*rows, *zip(texts, intents, strict=True)]) for arm, texts in arms.items()
    }


def summary(trials):
    """The intervals are over the held-out rows, with the seeds as they are."""
    by_seed = {arm: [own[arm] for own in trials] for arm in trials[0]}
    tallies = {
        arm: Tally([[sum(row), len(row)] for row in zip(*own, strict=True)], percentage)
        for arm, own in by_seed.items()
    }
    return {
        arm: {"accuracy": tally.value, "seeds": [100 * fmean(own) for own in by_seed[arm]]}
        | ({} if arm == "repeated" else {"gain": tally.minus(tallies["repeated"])._asdict()})
        for arm, tally in tallies.items()
    }


def percentage(sums):
    return 100 * sums[0] / sums[1]


def coverage(drawn, new):
    return {
        "share_paraphrased": fmean(len({o for _, o in own}) / len(drawn[0]) for own in new),
        "paraphrases_per_example": sum(map(len, new)) / sum(map(len, drawn)),
    }
