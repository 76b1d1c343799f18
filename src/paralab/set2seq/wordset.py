"""The word set constructor (Section 2.2): keywords, some of them replaced by synonyms."""

import math
import random
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from paralab.data.words import is_punctuation, split_chunks, word_key
from paralab.set2seq.lexicon import Lexicon
from paralab.set2seq.settings import WordSetSettings

DAMPING = 0.85


@dataclass
class WordSetConstructor:
    lexicon: Lexicon
    settings: WordSetSettings

    def keywords(self, text: str) -> list[str]:
        """KWS, as written and in order. A text made only of stop words keeps them all."""
        words = [word for word in split_chunks(text) if not is_punctuation(word)]
        keys = list(map(word_key, words))
        if self.settings.keywords == "stopwords":
            kept = set(keys) - self.lexicon.stopwords
        else:
            idf = {key: -self.lexicon.counts.get(key, 0) for key in keys}  # the same order as IDF
            merit = textrank(keys) if self.settings.keywords == "textrank" else idf
            ranked = sorted(idf, key=lambda key: (-merit[key], -idf[key]))
            kept = set(ranked[: math.ceil(self.settings.share * len(ranked))])
        return [word for word, key in zip(words, keys, strict=True) if key in kept] or words

    def replace(
        self, keywords: list[str], rng: random.Random, chance: float | None = None
    ) -> list[str]:
        """WS, by random replacement: with this chance, or else with that of the settings."""
        chance = self.settings.replacement if chance is None else chance
        return [self._replace(word, rng, chance) for word in keywords]

    def _replace(self, word: str, rng: random.Random, chance: float | None) -> str:
        # The table is in lower case, so a name stays unless the paper's way is asked for.
        key = word_key(word) if self.settings.synonyms == "all" else word
        if not (synonyms := self.lexicon.synonyms.get(key)):
            return word
        if chance is None:
            return rng.choice([word, *synonyms])
        return rng.choice(synonyms) if rng.random() < chance else word


def textrank(words: list[str]) -> dict[str, float]:
    """PageRank over the graph that joins neighbouring words."""
    nodes = {word: number for number, word in enumerate(dict.fromkeys(words))}
    edges = np.zeros((len(nodes), len(nodes)))
    for first, second in pairwise(words):
        edges[nodes[first], nodes[second]] = edges[nodes[second], nodes[first]] = 1
    walk = edges / edges.sum(0).clip(min=1)
    ranks = np.linalg.solve(np.eye(len(nodes)) - DAMPING * walk, np.full(len(nodes), 1 - DAMPING))
    return dict(zip(nodes, ranks.round(9).tolist(), strict=True))
