"""People's ratings of paraphrases and of grammar, split by source.

They are read from ratings/ in $PARALAB_CORPORA. experiments/README.md describes them.
"""

import gzip
import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from paralab.text.sentence import Sentence
from paralab.text.words import alphanumeric_key

SETS = ("parabank", "sgdd-tst", "shroom", "tpme")
VERDICTS = {"good": (1, 1), "slight": (1, 1), "meaning": (0, 1), "grammar": (1, 0), "both": (0, 0)}


class Rating(NamedTuple):
    set: str
    source: str
    output: str
    meaning: float | None  # None where nobody was asked
    grammar: float | None = None

    @property
    def passed(self) -> bool:
        return bool(self.meaning) and self.grammar != 0


def split_of(source: str) -> str:
    """Of ten sources, six fit weights, one and a half calibrate, and the rest are held out."""
    share = hashlib.sha256(alphanumeric_key(source).encode()).digest()[0] / 256
    return "train" if share < 0.6 else "valid" if share < 0.75 else "test"


def paraphrases(split: str) -> list[Rating]:
    return [Rating(**row) for row in _rows("paraphrases") if split_of(row["source"]) == split]


def sentences(split: str) -> list[Rating]:
    """Rated for grammar alone, and with no source."""
    rows = (row for row in _rows("grammar") if split_of(row["text"]) == split)
    return [Rating(row["set"], "", row["text"], None, row["score"]) for row in rows]


def labelled() -> list[Rating]:
    """What RULER and the round trip made of model-written sentences, model-labelled.

    The labels are those of a blind reading, with `wrong` divided by its cause.
    """
    rows = map(json.loads, Path(__file__).with_name("labelled.jsonl").read_bytes().splitlines())
    return [
        Rating("labelled", row["source"], output, *verdicts)
        for row in rows
        for label, verdicts in VERDICTS.items()
        for output in row.get(label, [])
    ]


def recased(rating: Rating) -> Rating:
    """As a rater is given it in use."""
    return rating._replace(output=Sentence(rating.source).recase(Sentence(rating.output)))


def _rows(name: str) -> list[dict[str, Any]]:
    path = Path(os.environ["PARALAB_CORPORA"], "ratings", f"{name}.jsonl.gz")
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))
