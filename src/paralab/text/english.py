"""What a dictionary can tell of English words: their lemmas and forms, and whether they exist."""

from functools import lru_cache
from itertools import pairwise

import regex

from paralab.text.words import (
    STOPWORDS,
    WORD,
    Words,
    bare,
    changed_share,
    fold,
    is_punctuation,
    split_words,
)

ARTICLES = frozenset(["a", "an", "the"])
MODALS = frozenset(["can", "could", "shall", "should", "will", "would", "may", "might", "must"])
AUXILIARIES = MODALS.union("am is are was were do does did have has had".split())  # noqa: SIM905
_CONTRACTION = regex.compile(r"(.+?)(n't|'m|'re|'ve|'ll|'d)")
_IN_FULL = {"n't": "not", "'m": "am", "'re": "are", "'ve": "have", "'ll": "will", "'d": "would"}
_IRREGULAR = {"can't": "can not", "cannot": "can not", "won't": "will not", "shan't": "shall not"}
_IRREGULAR |= {"ain't": "is not", "gonna": "going to", "wanna": "want to"}
# After any other word, 's is more often a possessive.
_BEFORE_IS = frozenset("it he she that there here what who how where when why".split())  # noqa: SIM905

# The dictionary has only words that inflect, and these often open a sentence.
UNINFLECTED = frozenset(
    """hi hello hey oh ok okay yes yeah everyone everybody everything somebody anybody nobody
    although unless since whether without within across among despite every another many none per
    several whatever whenever wherever whoever""".split()  # noqa: SIM905
)
_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty"""
_ORDINALS = """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh
    twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"""
_TENS = "thirty forty fifty sixty seventy eighty ninety"
_IN_LETTERS = {str(n): word for n, word in enumerate(_CARDINALS.split())} | {
    f"{n}{word[-2:]}": word for n, word in enumerate(_ORDINALS.split())
}
_IN_LETTERS |= {f"{n}0": word for n, word in enumerate(_TENS.split(), start=3)}
_IN_DIGITS = {word: digits for digits, word in _IN_LETTERS.items()}

# wordfreq's Zipf scale: 3 is once in a million words. A word that the dictionary lacks must be
# this common, and not much commoner in a language that translators leak.
COMMON, FOREIGN_LEAD = 3.2, 1.0
OTHER_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt", "ro")

_VOWEL_SOUND = regex.compile(
    r"""hour | honest | hono | heir
    | (?! e[uw] | onc?e\b | uni[^nmd] | unani | u[bkrstv][aeiour] ) [aeiou]""",
    regex.VERBOSE,
)


def expanded(words: Words) -> Words:
    """With contractions written out."""
    full: list[str] = []
    for word in words:
        if word == "'s" and full and full[-1] in _BEFORE_IS:
            full.append("is")
        elif word not in _IRREGULAR and (parts := _CONTRACTION.fullmatch(word)):
            full += [parts[1], _IN_FULL[parts[2]]]
        else:
            full += _IRREGULAR.get(word, word).split()
    return tuple(full)


def is_misspoken(old: Words, new: Words) -> bool:
    """Whether a change of contractions is unsafe: "he's" may be "he has", and "what it's?" is no
    English."""
    if any(word[-2:] in ("'s", "'d") and new.count(word) < old.count(word) for word in old):
        return True
    made = {word for word in new if "'" in word and new.count(word) > old.count(word)}
    ends = (word for word, after in pairwise((*new, ".")) if is_punctuation(after))
    return any(word in made and not word.endswith("n't") for word in ends)


@lru_cache(maxsize=50_000)
def forms(word: str) -> frozenset[tuple[str, str]]:
    """Each lemma and Penn tag that it can be: "saw" is ("see", "VBD"), ("saw", "NN") and more."""
    from lemminflect import getAllInflections, getAllLemmas  # it brings numpy

    lemmas = {lemma for found in getAllLemmas(word).values() for lemma in found}
    return frozenset(
        (lemma, tag)
        for lemma in lemmas
        for tag, spellings in getAllInflections(lemma).items()
        if word in spellings
    )


def tags(word: str) -> set[str]:
    return {tag for _, tag in forms(word)}


def lemma(word: str) -> str:
    """The shortest that it can have. For "could" that is not "can", which is another word."""
    if word in ("could", "should", "would", "might"):
        return word
    return min((found for found, _ in forms(word)), key=lambda w: (len(w), w), default=word)


def other_spellings(number: str) -> list[str]:
    """ "four" for "4", and the reverse. In a date, "4th" and "4" are one."""
    found = [_IN_LETTERS.get(number), _IN_DIGITS.get(number)]
    found += ["no"] * (number in ("0", "zero")) + ["zero"] * (number == "no")
    if day := regex.fullmatch(r"(\d\d?)(?:st|nd|rd|th)", number):
        found.append(day[1])
    elif number.isdigit():
        found += (number + ending for ending in ("st", "nd", "rd", "th"))
    return list(filter(None, found))


def wording(text: str) -> Words:
    """Its words, with case, punctuation, articles, contractions and inflections set aside."""
    words = (part for word in expanded(split_words(text)) for part in word.split("-"))
    return tuple(lemma(w) for w in bare(tuple(words)) if w not in ARTICLES and w != "'s")


def reworded_share(source: str, output: str) -> float:
    """The edit distance between two wordings, over the longer one's length."""
    return changed_share(wording(source), wording(output))


def only_adds_or_drops(source: str, output: str) -> bool:
    """Whether one wording is the other with gaps. Words that matter then change the meaning, and
    words that do not reword nothing."""
    short, long = sorted([wording(source), wording(output)], key=len)
    rest = iter(long)
    return all(word in rest for word in short)


def in_dictionary(word: str) -> bool:
    if "-" in word.strip("-"):
        return all(map(in_dictionary, filter(None, word.split("-"))))
    return word in STOPWORDS or word in UNINFLECTED or bool(forms(word))


@lru_cache(maxsize=50_000)
def is_word(word: str) -> bool:
    """Whether it is English. Names are not told from other strings."""
    from wordfreq import zipf_frequency

    if "-" in word.strip("-"):
        return all(map(is_word, filter(None, word.split("-"))))
    if in_dictionary(word):
        return True
    english = zipf_frequency(word, "en")
    return english >= COMMON and all(
        zipf_frequency(word, language, "small") < english + FOREIGN_LEAD
        for language in OTHER_LANGUAGES
    )


def is_english(text: str) -> bool:
    """Whether its words, less its names, are no commoner in another language than in English."""
    from wordfreq import zipf_frequency

    lettered = [
        fold(word)
        for i, word in enumerate(WORD.findall(text))
        if word[0].isalpha() and not (i and word.istitle())
    ]

    def commonness(language: str) -> float:
        return sum(zipf_frequency(word, language, "small") for word in lettered)

    if all(map(in_dictionary, lettered)):
        return True
    is_latin = 2 * sum(word[0].isascii() for word in lettered) > len(lettered)
    return is_latin and commonness("en") >= max(map(commonness, OTHER_LANGUAGES))


def article_for(word: str) -> str:
    """ "a" or "an", as far as a dictionary word's spelling shows its sound."""
    return "an" if _VOWEL_SOUND.match(word) else "a"
