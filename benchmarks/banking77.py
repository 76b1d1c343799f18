"""Do paraphrases help a tf-idf classifier that has 5 or 10 examples of each of BANKING77's intents?

    python benchmarks/banking77.py FOLDER
    python benchmarks/banking77.py [--score-on unused] FOLDER MODEL [flags of `paralab augment`]

The first writes FOLDER/unlabelled.txt, for a paraphraser to learn from: the training file's texts,
without their intents, and without any text that is scored.

With the second, FOLDER keeps the examples and their paraphrases, for one model and one set of
flags. Choose those with `--score-on unused`, on training rows that are neither examples nor among
the unlabelled texts. The figures go to standard output as JSON. Both need scikit-learn, and
the publisher's train.csv and test.csv in $PARALAB_CORPORA/banking77/.
"""

import argparse
import csv
import json
import random
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import fmean

from corpora import corpus
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from paralab.evaluation.bootstrap import Tally
from paralab.io import staged, write_text
from paralab.set2seq.wordset import all_synonyms
from paralab.text.words import STOPWORDS, alphanumeric_key, split_words

SHOTS = (5, 10)
SEEDS = 3
UNUSED_ROWS = 3000
REPLACEMENT = 0.2


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def examples(rows, seed):
    """In rounds of one for each intent, so that the fewer shots are the first of the more."""
    by_intent = {}
    for row in random.Random(seed).sample(rows, len(rows)):
        by_intent.setdefault(row[1], []).append(row)
    return [own[shot] for shot in range(max(SHOTS)) for own in by_intent.values()]


def unused(rows, drawn):
    used = {alphanumeric_key(text) for own in drawn for text, _ in own}
    return random.Random(0).sample(
        [r for r in rows if alphanumeric_key(r[0]) not in used], UNUSED_ROWS
    )


def unlabelled(rows, scored):
    """Sorted, since the file has its rows in the order of their intents."""
    taken = {alphanumeric_key(text) for text, _ in scored}
    return sorted(
        {" ".join(text.split()) for text, _ in rows if alphanumeric_key(text) not in taken}
    )


def claim(folder, arguments):
    """So that old paraphrases are never reported under new flags."""
    path, text = folder / "arguments.txt", shlex.join(arguments)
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


def with_synonyms(texts, rng):
    sentences = list(map(split_words, texts))
    table = all_synonyms({word for words in sentences for word in words} - set(STOPWORDS))

    def replaced(word):
        return rng.choice(table[word]) if table.get(word) and rng.random() < REPLACEMENT else word

    return [" ".join(map(replaced, words)) for words in sentences]


def hits(rows, held_out):
    classifier = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=1000)
    )
    guesses = classifier.fit(*zip(*rows, strict=True)).predict([text for text, _ in held_out])
    return [int(guess == intent) for guess, (_, intent) in zip(guesses, held_out, strict=True)]


def trial(rows, new, held_out, seed):
    """Each arm but the plain one adds as many rows to each example."""
    new = [(text, origin) for text, origin in new if origin < len(rows)]
    repeated = [rows[origin][0] for _, origin in new]
    arms = {
        "repeated": repeated,
        "wordnet": with_synonyms(repeated, random.Random(seed)),
        "paraphrased": [text for text, _ in new],
    }
    intents = [rows[origin][1] for _, origin in new]
    return {"plain": hits(rows, held_out)} | {
        arm: hits([*rows, *zip(texts, intents, strict=True)], held_out)
        for arm, texts in arms.items()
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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--score-on", choices=["test", "unused"], default="test")
    parser.add_argument("folder", type=Path)
    parser.add_argument("augment", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    data = corpus("banking77")
    train = read(data / "train.csv")
    drawn = [examples(train, seed) for seed in range(SEEDS)]
    scored = {"unused": unused(train, drawn), "test": read(data / "test.csv")}
    if not options.augment:
        texts = unlabelled(train, [*scored["unused"], *scored["test"]])
        write_text(options.folder / "unlabelled.txt", "\n".join([*texts, ""]))
        sys.exit()
    claim(options.folder, options.augment)
    held_out = scored[options.score_on]
    new = [
        paraphrases(rows, options.folder / f"seed-{seed}.csv", options.augment)
        for seed, rows in enumerate(drawn)
    ]
    intents = len({intent for _, intent in train})
    results = {
        "augment": options.augment,
        "scored_on": options.score_on,
        "rows": len(held_out),
        "share_paraphrased": fmean(len({o for _, o in own}) / len(drawn[0]) for own in new),
        "paraphrases_per_example": sum(map(len, new)) / sum(map(len, drawn)),
    }
    for shots in SHOTS:
        results[f"{shots} shots"] = summary(
            [
                trial(rows[: shots * intents], new[seed], held_out, seed)
                for seed, rows in enumerate(drawn)
            ]
        )
    print(json.dumps(results, indent=1))
