"""Whether a text is English, by how common its words are there and in other languages."""

import unicodedata
from collections.abc import Iterable
from itertools import islice

from paralab.text.english import in_dictionary
from paralab.text.terms import VERBATIM
from paralab.text.words import WORD, fold

# Those of wordfreq's that are written in Latin letters, the likeliest first.
LANGUAGES = "de es fr it nl pt ro pl tr sv id cs fi hu vi da fil".split()  # noqa: SIM905
# On the Zipf scale, on which 3 is once in a million words, and 6 once in a thousand.
RAREST, LEAD, LEAD_OF_A_WORD = 2.5, 3.0, 1.0
SAMPLE = 200


def is_foreign(text: str) -> bool:
    """Only if that is clear. English may have a foreign title, dish or name in it."""
    from wordfreq import zipf_frequency

    text = unicodedata.normalize("NFKC", VERBATIM.sub(" ", text))  # a PDF's "ﬁ" is two letters
    written = [word for word in WORD.findall(text) if word[0].isalpha()]
    words = [fold(word) for i, word in enumerate(written) if not (i and word.istitle())]
    unknown = [word for word in words if not in_dictionary(word)]
    if not unknown:
        return False
    others = [word for word in written if not _is_latin(word)]
    if 4 * sum(map(len, others)) > sum(map(len, written)):
        return 2 * len(unknown) > len(words)

    def lead(word: str, language: str) -> float:
        theirs, ours = (max(RAREST, zipf_frequency(word, x, "small")) for x in (language, "en"))
        return theirs - ours

    bar = max(LEAD, LEAD_OF_A_WORD * len(words))
    return 4 * len(unknown) >= len(words) and any(
        sum(lead(word, language) for word in words) >= bar
        and (words[0] in unknown or lead(words[0], language) > -0.7)  # "Play la vie en rose"
        for language in LANGUAGES
    )


def are_english(texts: Iterable[str]) -> bool:
    """Whether a corpus is, so far as its first texts show, in English alone."""
    sample = list(islice(texts, SAMPLE))
    return 20 * sum(map(is_foreign, sample)) <= len(sample)


def _is_latin(word: str) -> bool:
    return word[0] < "\u0250" or "\u1e00" <= word[0] < "\u1f00"
