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
import json
import random
import sys
from functools import partial
from pathlib import Path

from corpora import corpus
from few_shot import SEEDS, claim, coverage, examples, paraphrases, read, summary, tfidf, trial
from heading import heading

from paralab.io import write_text
from paralab.set2seq.wordset import all_synonyms
from paralab.text.words import STOPWORDS, alphanumeric_key, split_words

SHOTS = (5, 10)
UNUSED_ROWS = 3000
REPLACEMENT = 0.2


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


def with_synonyms(texts, rng):
    sentences = list(map(split_words, texts))
    table = all_synonyms({word for words in sentences for word in words} - set(STOPWORDS))

    def replaced(word):
        return rng.choice(table[word]) if table.get(word) and rng.random() < REPLACEMENT else word

    return [" ".join(map(replaced, words)) for words in sentences]


def scores(rows, new, held_out, seed):
    new = [(text, origin) for text, origin in new if origin < len(rows)]
    wordnet = partial(with_synonyms, rng=random.Random(seed))
    return trial(rows, new, held_out, tfidf, wordnet=wordnet)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--score-on", choices=["test", "unused"], default="test")
    parser.add_argument("folder", type=Path)
    parser.add_argument("augment", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    data = corpus("banking77")
    train = read(data / "train.csv")
    drawn = [examples(train, max(SHOTS), seed) for seed in range(SEEDS)]
    scored = {"unused": unused(train, drawn), "test": read(data / "test.csv")}
    if not options.augment:
        texts = unlabelled(train, [*scored["unused"], *scored["test"]])
        write_text(options.folder / "unlabelled.txt", "\n".join([*texts, ""]))
        sys.exit()
    claim(options.folder, options.augment)
    held_out = scored[options.score_on]
    results = heading([train, held_out], options.augment[0])
    new = [
        paraphrases(rows, options.folder / f"seed-{seed}.csv", options.augment)
        for seed, rows in enumerate(drawn)
    ]
    intents = len({intent for _, intent in train})
    results |= {
        "scored_on": options.score_on,
        "rows": len(held_out),
        **coverage(drawn, new),
    }
    for shots in SHOTS:
        results[f"{shots} shots"] = summary(
            [
                scores(rows[: shots * intents], new[seed], held_out, seed)
                for seed, rows in enumerate(drawn)
            ]
        )
    print(json.dumps(results, indent=1))
