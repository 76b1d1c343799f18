"""Words: how a text splits into them, which are stop words, and when two texts are the same."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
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


def _read_stopwords() -> list[frozenset[str]]:
    text = files("paralab.text").joinpath("stopwords.txt").read_text(encoding="utf-8")
    words = " ".join(line for line in text.splitlines() if not line.startswith("#"))
    return [frozenset(part.split()) for part in words.split("---")]


# Those that a decoder can put back, and those such as "why" and "not" that change the meaning.
SAFE, MEANINGFUL = _read_stopwords()
STOPWORDS = SAFE | MEANINGFUL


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


def is_capitalised(word: str) -> bool:
    """As any word is that opens a sentence: "We're" and "Day-old" too, unlike `str.istitle`."""
    return word.istitle() or (word[0].isupper() and word[1:].islower() and word[1] not in "'’")


def is_content(word: str) -> bool:
    return word not in STOPWORDS and not is_punctuation(word)


def capitalised(text: str) -> str:
    """With a capital first, unless it opens with the likes of "iPhone" or "len(x)"."""
    return text[0].upper() + text[1:] if _PLAIN_OPENING.match(text) else text


def bare(words: Words) -> Words:
    """Without the punctuation marks."""
    return tuple(word for word in words if not is_punctuation(word))


def changed_share(before: Words, after: Words) -> float:
    """The edit distance in words, over the longer side's length."""
    from nltk import edit_distance  # a second's import, which most commands are spared

    return edit_distance(before, after) / max(len(before), len(after), 1)


def word_pairs(words: Words) -> set[tuple[str, str]]:
    """Neighbouring words. The sentence's ends count as empty words."""
    return set(pairwise(("", *words, "")))


class SharedSpan(NamedTuple):
    """Words that stand in a row in two sentences, by where they start in each."""

    source: int
    target: int
    length: int


def shared_spans(source: Words, target: Sequence[str | None]) -> list[SharedSpan]:
    """Spans that do not overlap on either side, longest first. `None` matches nothing."""
    positions: dict[str | None, list[int]] = {}
    for i, source_word in enumerate(source):
        positions.setdefault(source_word, []).append(i)
    free = {(i, j) for j, word in enumerate(target) for i in positions.get(word, ())}
    spans = []
    while free:
        lengths: dict[tuple[int, int], int] = {}
        for i, j in sorted(free, reverse=True):
            lengths[i, j] = lengths.get((i + 1, j + 1), 0) + 1
        start = min(lengths, key=lambda cell: (-lengths[cell], cell))
        span = SharedSpan(*start, lengths[start])
        spans.append(span)
        free = {
            (i, j)
            for i, j in free
            if not (0 <= i - span.source < span.length or 0 <= j - span.target < span.length)
        }
    return spans


# Marks stay, since many scripts write their vowels with them.
_NOT_WORDING = regex.compile(r"[^\p{Letter}\p{Mark}\p{Number}]+")
_NOT_ASCII_WORDING = bytes(code for code in range(128) if not chr(code).isalnum())
_NO_SIGNS = re.compile(r"""([A-Za-z ,;:'"?]++|[0-9]++(?![ ,:;]+[0-9]|['"]))*+[.!]?""")
_WORDING_AND_SIGNS = regex.compile(
    r"""
      [\p{Letter}\p{Mark}\p{Number}\p{Symbol}\#%‰&@*/\\_()\[\]{}]+
    | (?<=\d) (?: [\s.,:;]+(?=\d) | ['"′″] | !(?=\s*[\w?]) )  # 1.5, 1 5, 5' and 5!
    | (?<![\p{L}\p{M}.?!]) \. (?=\d) | (?<!\S) \. (?=\w)     # $.50 and .NET
    | ! (?==)
    | (?<=\b\p{L}\s?) \p{Dash} (?=\s?\p{L}\b)                 # x - y
    | (?! (?<=[\p{L}\p{M}]).\p{L} | (?<=[\p{L}\p{M}]\s).\s\p{L} ) \p{Dash}  # -5 and O-
    """,
    regex.VERBOSE,
)


def strict_key(text: str) -> str:
    """A sentence's identity. Case, spacing, accents' encoding and the punctuation of prose make no
    difference; signs do, as in C++, -1.5, $20 and x > 5."""
    if _NO_SIGNS.fullmatch(text):  # most sentences, at a tenth of the cost
        return alphanumeric_key(text)
    return "".join(_WORDING_AND_SIGNS.findall(unicodedata.normalize("NFD", text.casefold())))


def alphanumeric_key(text: str) -> str:
    """Only the letters and digits. Sentences that share it stay in one split."""
    if text.isascii():
        return text.encode().translate(None, _NOT_ASCII_WORDING).lower().decode()
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _NOT_WORDING.sub("", folded)
