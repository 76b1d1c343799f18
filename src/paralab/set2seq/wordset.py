"""The word set constructor (Section 2.2): keywords, some of them replaced by synonyms."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from nltk.stem.snowball import EnglishStemmer

from paralab.data.files.file import read_lines
from paralab.data.wordnet import load_wordnet
from paralab.model_folder import ModelFolder
from paralab.models.vocabulary import COMMON_WORDS
from paralab.set2seq.settings import WordSetSettings
from paralab.text.words import (
    MEANINGFUL,
    SAFE,
    STOPWORDS,
    is_punctuation,
    split_chunks,
    split_words,
    word_key,
)

Synonyms = dict[str, list[str]]

# Sentences of the corpus that must use a word before it is offered as a synonym.
MIN_USES = 3


def all_synonyms(words: Collection[str]) -> Synonyms:
    """The one-word lemmas of every sense, as the paper's code takes them."""
    wordnet, table = load_wordnet(), {}
    for word in words:
        names = {name.lower() for sense in wordnet.synsets(word) for name in sense.lemma_names()}
        table[word] = sorted(name for name in names if "_" not in name and name != word)
    return {word: names for word, names in table.items() if names}


def common_synonyms(counts: Mapping[str, int], protected: Collection[str]) -> Synonyms:
    """Words of the corpus whose usual sense is the same. Other senses make "can" "buttocks"."""
    wordnet = load_wordnet()

    @cache
    def usual_sense(word: str) -> Any:
        # Only a base form has lemmas, so no plural or tense is lost in a swap.
        lemma = max(wordnet.lemmas(word), key=lambda lemma: lemma.count(), default=None)
        if lemma is None or lemma.name() != word or not lemma.count():
            return None
        sense = lemma.synset()
        return None if sense.lexname() == "noun.quantity" or "cardinal" in _kinds(sense) else sense

    table = {}
    for word in counts:
        if word.isalpha() and word not in protected and (sense := usual_sense(word)):
            table[word] = [
                name
                for name in sorted(sense.lemma_names())
                if name != word and name.isalpha() and name not in protected
                if counts.get(name, 0) >= MIN_USES and usual_sense(name) == sense
            ]
    return {word: names for word, names in table.items() if names}


def synonyms_and_forms(counts: Mapping[str, int], protected: Collection[str]) -> Synonyms:
    """The common synonyms, and the corpus's other words of the same stem: charged for charge."""
    stem, synonyms = EnglishStemmer().stem, common_synonyms(counts, protected)
    stems = {word: stem(word) for word in counts if word.isalpha() and word not in protected}
    forms = defaultdict(set)
    for word in stems:
        if counts[word] >= MIN_USES:
            forms[stems[word]].add(word)
    table = {word: forms[stems[word]].union(synonyms.get(word, ())) - {word} for word in stems}
    return {word: sorted(names) for word, names in table.items() if names}


def _kinds(sense: Any) -> set[str]:
    """Number words are adjectives that WordNet files as similar to "cardinal"."""
    return {name for similar in sense.similar_tos() for name in similar.lemma_names()}


COUNTS, STOP_LIST, SYNONYMS = "word-counts.json", "stopwords.txt", "synonyms.txt"


@dataclass
class Lexicon:
    counts: dict[str, int]  # sentences that use each word, commonest first
    stopwords: frozenset[str]
    synonyms: Synonyms

    @classmethod
    def of(cls, sentences: Iterable[str], settings: WordSetSettings) -> Self:
        uses: Counter[str] = Counter()
        for sentence in sentences:
            uses.update({*map(word_key, split_chunks(sentence)), *split_words(sentence)})
        counts = dict(sorted(uses.items(), key=lambda item: (-item[1], item[0])))
        stopwords = SAFE if settings.stopwords == "safe" else STOPWORDS
        if settings.synonyms == "all":
            return cls(counts, stopwords, all_synonyms([w for w in counts if w not in stopwords]))
        table = synonyms_and_forms if settings.synonyms == "forms" else common_synonyms
        return cls(counts, stopwords, table(counts, STOPWORDS))

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        with folder.reading(COUNTS):
            counts = {word: int(count) for word, count in folder.read_json(COUNTS).items()}
        stopwords = " ".join(read_lines(folder.path / STOP_LIST)).lower().split()
        rows = (line.split() for line in read_lines(folder.path / SYNONYMS))
        synonyms = {row[0].lower(): row[1:] for row in rows if len(row) > 1}
        return cls(counts, frozenset(stopwords), synonyms)

    def save(self, folder: ModelFolder) -> None:
        folder.write_json(COUNTS, self.counts)
        folder.write_lines(STOP_LIST, sorted(self.stopwords))
        rows = sorted(self.synonyms.items())
        folder.write_lines(SYNONYMS, (f"{word}\t{' '.join(names)}" for word, names in rows))

    def has_content(self, text: str) -> bool:
        """Whether any word is more than a stop word, a "why" or a "not"."""
        keys = {word_key(word) for word in split_chunks(text) if not is_punctuation(word)}
        return bool(keys.difference(self.stopwords, MEANINGFUL))

    def rarity(self, word: str) -> float:
        """From near 0 for stop words and the commonest words to 1."""
        return (1 if word in self.stopwords else self._ranks.get(word, COMMON_WORDS)) / COMMON_WORDS

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return dict(zip(self.counts, range(1, COMMON_WORDS), strict=False))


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
