"""Text to lower-case words, and what two sentences' words have in common."""

import sys
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

Words = tuple[str, ...]

WORD = regex.compile(
    r"""
      https?://\S*[\w/]
    | (?<=\w)['’]s\b                # apart, so that "what's" can stand for "what is"
    | \w+ (?: (?: [-./@&] | ['’](?!s\b) | (?<=\d)[,:](?=\d) ) \w+ )* (?: [+\#]+(?!\w) )?
    | (?=\S)\X
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_PLAIN_OPENING = regex.compile(r"\p{Ll}[\p{Ll}'’-]*+[,:;.?!]?(?!\S)")
SENTENCE_ENDS = frozenset(".?!")


@lru_cache(maxsize=50_000)
def fold(word: str) -> str:
    """The form in which words are compared."""
    if not word.isascii():
        word = "".join(unicodedata.normalize("NFC", word).replace("’", "'").split())
    return sys.intern(word.lower())


def split_words(text: str) -> Words:
    """The words and punctuation marks of `text`, folded."""
    return tuple(map(fold, WORD.findall(text)))


def split_chunks(text: str) -> list[str]:
    """What stands between spaces, as written, less the marks that close a clause."""
    return [word for chunk in text.split() if (word := chunk.rstrip(".,;:?!"))]


def word_key(chunk: str) -> str:
    """The form in which chunks are looked up."""
    return fold(chunk.strip("\"'“”‘’()[]") or chunk)


def is_punctuation(word: str) -> bool:
    return not any(map(str.isalnum, word))


def capitalised(text: str) -> str:
    """With a capital first, unless it opens with the likes of "iPhone" or "len(x)"."""
    return text[0].upper() + text[1:] if _PLAIN_OPENING.match(text) else text


def bare(words: Words) -> Words:
    return tuple(word for word in words if not is_punctuation(word))


def changed_share(before: Words, after: Words) -> float:
    """The edit distance in words, over the longer side's length."""
    from nltk import edit_distance  # a second's import, which most commands are spared

    return edit_distance(before, after) / max(len(before), len(after), 1)


def word_pairs(words: Words) -> set[tuple[str, str]]:
    """Neighbouring words. The sentence's ends count as empty words."""
    return set(pairwise(("", *words, "")))


class Run(NamedTuple):
    """Words that stand in a row in two sentences, by where they start in each."""

    source: int
    target: int
    length: int


def shared_runs(source: Words, target: Sequence[str | None]) -> list[Run]:
    """Runs that do not overlap on either side, longest first. `None` matches nothing."""
    positions: dict[str | None, list[int]] = {}
    for i, source_word in enumerate(source):
        positions.setdefault(source_word, []).append(i)
    free = {(i, j) for j, word in enumerate(target) for i in positions.get(word, ())}
    runs = []
    while free:
        lengths: dict[tuple[int, int], int] = {}
        for i, j in sorted(free, reverse=True):
            lengths[i, j] = lengths.get((i + 1, j + 1), 0) + 1
        start = min(lengths, key=lambda cell: (-lengths[cell], cell))
        run = Run(*start, lengths[start])
        runs.append(run)
        free = {
            (i, j)
            for i, j in free
            if not (0 <= i - run.source < run.length or 0 <= j - run.target < run.length)
        }
    return runs
