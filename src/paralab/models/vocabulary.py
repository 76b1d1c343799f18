"""Tokens: common words by number with slots for rare ones, or a pretrained model's pieces."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import torch
from torch import Tensor

from paralab.data.pairs import Corpus
from paralab.text.sentence import Sentence
from paralab.text.words import Words, fold

PAD, BOS, EOS, SEP, UNK = range(5)
SPECIALS = 5
SLOTS = 64
COMMON_WORDS = 200
CACHED_WORDS = 200_000

Word = TypeVar("Word", str, int)  # a word, or the number of a translator's piece


class Example(NamedTuple):
    """A pair that is already in token ids. Any other with a `source` and a `target` serves too."""

    source: Sequence[int]
    target: Sequence[int]


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    width = max(map(len, rows))
    return torch.tensor([[*row, *[PAD] * (width - len(row))] for row in rows])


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

    def encode_alone(self, words: Sequence[Word]) -> list[int]:
        """A whole sentence, with slots of its own, and its end."""
        return [*self.encode(words, self.rare_words(words)), EOS]

    def decode(self, ids: Iterable[int], rare: Sequence[Word]) -> tuple[Word, ...]:
        return tuple(
            self.words[i - SPECIALS] if i < self.first_slot else rare[i - self.first_slot]
            for i in ids
        )


class WordVocabulary(Vocabulary[str]):
    """Whole words in lower case, commonest first, and how each is usually written."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self.spelling = {fold(written): written for written in spellings}
        self.spellings = list(self.spelling.values())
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

    def with_words_of(self, other: Self, size: int) -> Self:
        """At most `size` words, of which this one's rarest make room for the other's."""
        own = [word for word in self.words if word not in other]
        dropped = set(own[max(0, size - len(other.words)) :])
        spelling = self.spelling | {w: s for w, s in other.spelling.items() if w not in self}
        return type(self)([written for word, written in spelling.items() if word not in dropped])

    def rarity(self, word: str) -> float:
        """From near 0 for the commonest words to 1 for those that the vocabulary lacks."""
        return min(1.0, (self.ids[word] - SPECIALS + 1) / COMMON_WORDS) if word in self.ids else 1.0

    def encode_pair(self, first: Words, second: Words, rare: Sequence[str]) -> list[int]:
        return [*self.encode(first, rare), SEP, *self.encode(second, rare), EOS]


class Pieces:
    """The target side of a Hugging Face tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        # Some Marian models have a vocabulary for each side.
        self.ids: dict[str, int] = getattr(tokenizer, "target_encoder", {}) or tokenizer.get_vocab()
        self._spelled: dict[str, tuple[int, ...]] = {}

    @cached_property
    def size(self) -> int:
        return max(self.ids.values()) + 1

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer(text_target=list(texts), add_special_tokens=False, verbose=False)
        return encoded["input_ids"]

    def sources(self, texts: Sequence[str]) -> list[list[int]]:
        """With the special pieces that the model expects around its input."""
        return self.tokenizer(list(texts), verbose=False)["input_ids"]

    def targets(self, texts: Sequence[str]) -> list[list[int]]:
        """With any special pieces that open an output, and up to the one that ends it."""
        rows = self.tokenizer(text_target=list(texts), verbose=False)["input_ids"]
        return [row[: (row + [self.end]).index(self.end)] + [self.end] for row in rows]

    def decode(self, pieces: Sequence[int]) -> str:
        return " ".join(self.tokenizer.decode(pieces, skip_special_tokens=True).split())

    def can_write(self, word: str) -> bool:
        """False if it needs the unknown piece, spells a special one, or vanishes."""
        pieces = self.of_word(word)
        return bool(pieces) and self.specials.isdisjoint(pieces)

    @cached_property
    def specials(self) -> frozenset[int]:
        return frozenset(self.tokenizer.all_special_ids)

    def of_word(self, word: str) -> tuple[int, ...]:
        if (pieces := self._spelled.get(word)) is None:
            if len(self._spelled) >= CACHED_WORDS:
                self._spelled.clear()
            pieces = self._spelled[word] = tuple(self.encode([f" {word}"])[0])
        return pieces
