"""Do paraphrases help a classifier that has 1 or 5 examples of each intent of CLINC150 or HWU64?

    python benchmarks/intents.py [--score-on valid] FOLDER MODEL [flags of `paralab augment`]

It takes 32 intents of each corpus, at random. FOLDER keeps the examples and their paraphrases, for
one model and one set of flags. Choose those with `--score-on valid`. The figures go to standard
output as JSON.

It needs scikit-learn, and train.csv.gz, valid.csv.gz and test.csv.gz, with a text and its intent in
each row, in $PARALAB_CORPORA/intents/clinc150/ and hwu64/: the cuts of Zhang et al. 2021.
"""

import argparse
import json
import random
import warnings
from functools import cache, partial
from itertools import product
from pathlib import Path

from corpora import corpus
from few_shot import SEEDS, claim, coverage, examples, paraphrases, read, summary, tfidf, trial
from heading import heading
from sklearn.preprocessing import FunctionTransformer

from paralab.models.pretrained import Pretrained, SentenceVectors
from paralab.set2seq.wordset import all_synonyms
from paralab.text.words import STOPWORDS, split_words

CORPORA = ("clinc150", "hwu64")
SHOTS = (1, 5)
INTENTS = 32
# Not the encoder that chooses the paraphrases.
ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
ALPHA = 0.1  # the share of words that EDA changes


def eda(texts, seed):
    """Easy data augmentation (Wei and Zou 2019): the texts take its four operations in turn."""
    rng, sentences = random.Random(seed), list(map(split_words, texts))
    table = all_synonyms({word for words in sentences for word in words} - set(STOPWORDS))

    def replace(words):
        if places := [i for i, word in enumerate(words) if word in table]:
            place = rng.choice(places)
            words[place] = rng.choice(table[words[place]])

    def insert(words):
        if known := [word for word in words if word in table]:
            words.insert(rng.randint(0, len(words)), rng.choice(table[rng.choice(known)]))

    def swap(words):
        i, j = rng.choices(range(len(words)), k=2)
        words[i], words[j] = words[j], words[i]

    def delete(words):
        if len(words) > 1:
            del words[rng.randrange(len(words))]

    changed = list(map(list, sentences))
    for number, words in enumerate(changed):
        for _ in range(max(1, int(ALPHA * len(words)))):
            (replace, insert, swap, delete)[number % 4](words)
    return list(map(" ".join, changed))


@cache
def vectors():
    encode, known = SentenceVectors(Pretrained.find(ENCODER)), {}

    def of(texts):
        if new := sorted(set(texts) - known.keys()):
            known.update(zip(new, encode(new).tolist(), strict=True))
        return [known[text] for text in texts]

    return FunctionTransformer(of)


def splits(name, held_out):
    train, scored = (read(corpus(f"intents/{name}/{s}.csv.gz")) for s in ("train", held_out))
    intents = random.Random(0).sample(sorted({intent for _, intent in train}), INTENTS)
    return ([row for row in rows if row[1] in intents] for rows in (train, scored))


def scores(name, shots, options):
    """Each number of shots has its own files, since labels take part in the choice."""
    train, held_out = splits(name, options.score_on)
    drawn = [examples(train, shots, seed) for seed in range(SEEDS)]
    new = [
        paraphrases(rows, options.folder / f"{name}-{shots}-{seed}.csv", options.augment)
        for seed, rows in enumerate(drawn)
    ]
    return {"rows": len(held_out), **coverage(drawn, new)} | {
        features.__name__: summary(
            [
                trial(drawn[seed], new[seed], held_out, features, eda=partial(eda, seed=seed))
                for seed in range(SEEDS)
            ]
        )
        for features in (tfidf, vectors)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--score-on", choices=["test", "valid"], default="test")
    parser.add_argument("folder", type=Path)
    parser.add_argument("augment", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    claim(options.folder, options.augment)
    warnings.filterwarnings("ignore", "The number of unique classes")  # one example of each
    data = [list(splits(name, options.score_on)) for name in CORPORA]
    results = heading(data, options.augment[0]) | {"scored_on": options.score_on}
    for name, shots in product(CORPORA, SHOTS):
        results[f"{name}, {shots} shots"] = scores(name, shots, options)
    print(json.dumps(results, indent=1))
