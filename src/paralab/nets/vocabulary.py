"""The common words by number; rarer words take numbered slots, sentence by sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, Self, TypeVar

import torch
from torch import Tensor

from paralab.data.corpus import Corpus
from paralab.data.sentence import Sentence
from paralab.data.words import Words, fold

PAD, BOS, EOS, SEP, UNK = range(5)
SPECIALS = 5
SLOTS = 64
COMMON_WORDS = 200

Word = TypeVar("Word", str, int)  # a word, or the number of a translator's piece


class Vocabulary(Generic[Word]):
    """Token ids: the specials, the words, and then `SLOTS` slots.

    A word that the vocabulary lacks takes the next free slot of its example. The network can
    then tell such words apart and copy them, although it cannot write them unprompted.
    """

    def __init__(self, words: Sequence[Word]) -> None:
        self.words: list[Word] = list(words)
        self.ids: dict[Word, int] = {word: SPECIALS + i for i, word in enumerate(self.words)}
        self.first_slot = SPECIALS + len(self.words)

    def __len__(self) -> int:
        return self.first_slot + SLOTS

    def __contains__(self, word: Word) -> bool:
        return word in self.ids

    def rare_words(self, words: Sequence[Word]) -> list[Word]:
        """What the slots stand for in an example whose input is `words`."""
        return list(dict.fromkeys(word for word in words if word not in self.ids))[:SLOTS]

    def encode(self, words: Sequence[Word], rare: Sequence[Word]) -> list[int]:
        return [
            self.ids.get(word) or (self.first_slot + rare.index(word) if word in rare else UNK)
            for word in words
        ]

    def decode(self, ids: Iterable[int], rare: Sequence[Word]) -> tuple[Word, ...]:
        return tuple(
            self.words[i - SPECIALS] if i < self.first_slot else rare[i - self.first_slot]
            for i in ids
        )


class WordVocabulary(Vocabulary[str]):
    """Whole words in lower case, commonest first, and how each is usually written."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self.spelling = {fold(written): written for written in spellings}
        super().__init__(list(self.spelling))

    @classmethod
    def of(cls, corpus: Corpus, size: int, min_clusters: int) -> Self:
        """The words that most clusters use, each as it is usually written inside a sentence."""
        counts = Counter(w for cluster in corpus.clusters for w in set().union(*cluster))
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        written: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for cluster in corpus.clusters:
            sentence = Sentence(corpus.texts[cluster[0]])
            for i, word in enumerate(sentence.words):
                if not sentence.starts_sentence(i):
                    written[word][sentence.written[i].replace("’", "'")] += 1
        common = [word for word in ranked[:size] if counts[word] >= min_clusters]
        return cls([max(written[w], key=written[w].__getitem__, default=w) for w in common])

    def rarity(self, word: str) -> float:
        """From near 0 for the commonest words to 1 for those that the vocabulary lacks."""
        return min(1.0, (self.ids[word] - SPECIALS + 1) / COMMON_WORDS) if word in self.ids else 1.0

    def encode_pair(self, first: Words, second: Words, rare: Sequence[str]) -> list[int]:
        return [*self.encode(first, rare), SEP, *self.encode(second, rare), EOS]


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[PAD] * (width - len(row))] for row in rows])
