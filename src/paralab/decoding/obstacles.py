"""Reasons to give a text no paraphrase, in words for its writer."""

from collections.abc import Callable

from paralab.data.words import Words, is_punctuation

KNOWN_SHARE = 1 / 3


def size(words: Words, max_words: int) -> str | None:
    if all(map(is_punctuation, words)):
        return "it has no words"
    if len(words) > max_words:
        return f"it has {len(words)} words and marks, and a sentence may have {max_words}"
    return None


def strangeness(words: Words, knows: Callable[[str], bool]) -> str | None:
    known = [knows(word) for word in words if not is_punctuation(word)]
    if sum(known) < KNOWN_SHARE * len(known):
        return "the model knows too few of its words, so it may be in another language"
    return "one word is too little to reword" if len(known) == 1 else None
