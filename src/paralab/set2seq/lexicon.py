"""What the word set constructor knows about words, and its files in a model folder."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from paralab.data.files.file import read_lines
from paralab.data.stopwords import MEANINGFUL, SAFE, STOPWORDS
from paralab.data.words import is_punctuation, split_chunks, split_words, word_key
from paralab.nets.vocabulary import COMMON_WORDS
from paralab.set2seq.settings import WordSetSettings
from paralab.set2seq.synonyms import Synonyms, all_synonyms, common_synonyms, synonyms_and_forms
from paralab.training.model_folder import ModelFolder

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
