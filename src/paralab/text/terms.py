"""The parts of a text that a paraphrase has to repeat letter for letter."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

import regex

from paralab.text.english import AUXILIARIES, UNINFLECTED, expanded, tags
from paralab.text.sentence import Sentence
from paralab.text.words import STOPWORDS, capitalised, is_capitalised

# Addresses and code. To a generator they are noise, so it never sees them.
VERBATIM = regex.compile(
    r"""
      ```.+?``` | (?<!\w) `[^`]+` | ~~[^~]+~~ | <!--[^<>]*?--> | \[\^\w+\]
    | (?: \b[a-z][a-z0-9+]{0,20}+:// | \bwww\. ) \S*[\w/=#]
    | (?<![\w.+-]) [\w.+-]++ @ [\w-]++ (?: \.[\w-]+ )+
    | (?<![\w.]) [\w.]++
      (?: \( (?: [^()]++ | \([^()]*+\) ){0,40}+ \) | \[ (?!\^\w+\]) [^][]*+ \] )++ (?<!\w\(s\))
    | </?\w[^<>]*+> | \$?\{\{?[^{}]*+\}\}?
    """,
    regex.VERBOSE | regex.IGNORECASE | regex.DOTALL,
)
# Among what stands between spaces: numbers, symbols, identifiers, and letters beyond ASCII.
TECHNICAL = regex.compile(
    r"""
      [\d_+#@=\\^~|<>*$%§¶] | [^\p{ASCII}\p{P}] | \w\.\w\w | \p{Ll}\p{Lu} | \w&\w | ::
    | ^(?: --? | \.*/ | \. )\w
    """,
    regex.VERBOSE,
)
_UNSPACED = regex.compile(r"(?<=\p{Ll}{2})(?=[$€£]\d)")  # "costs$12"
_CHUNK = regex.compile(r"(?:(?!\.\.\.|[—–]|[?!,;](?=[a-zA-Z]))\S)+")
_ARITHMETIC = regex.compile(r"(?<![\d.])\d[\d.]*+(?: [-/] \d+(?:\.\d+)?)+")
# Stop words, and with a capital also names.
_HOMONYMS = frozenset(["May", "Will", "A"])
# Beyond this share of capitalised words, a text is a title, and its capitals mark no names.
TITLE_SHARE = 0.8


def find_terms(text: str, keep: Sequence[str] = ()) -> list[str]:
    """The phrases of `keep` that it has, and its addresses, code, numbers and names."""
    prose = VERBATIM.sub(" ; ", text)
    verbatim = [found[0] for found in VERBATIM.finditer(text)]
    terms = [*find_kept(text, keep), *verbatim, *_technical(prose), *find_names(Sentence(prose))]
    return list(dict.fromkeys(terms))


def find_kept(text: str, keep: Sequence[str]) -> list[str]:
    """The phrases of `keep` that it has, in any case, as it writes them."""
    return [found[0] for phrase in keep for found in pattern(phrase, any_case=True).finditer(text)]


@lru_cache(maxsize=4096)
def pattern(term: str, any_case: bool = False) -> regex.Pattern[str]:
    """Finds `term` whole: neither "C" in "C++" nor "3" in "3.50"."""
    term = term.strip()
    body = r"\s+".join(map(regex.escape, term.split()))
    before = r"(?<![\p{Latin}\d_]|\d[.,])" if term[0].isalnum() else ""
    after = r"(?![\p{Latin}\d_+#]|[.,]\d)" if term[-1].isalnum() else ""
    return regex.compile(before + body + after, regex.IGNORECASE if any_case else 0)


def count_term(text: str, term: str) -> int:
    """A plain word may gain a capital by opening the text."""
    opened = capitalised(term)
    return len(pattern(term).findall(text)) + bool(opened != term and pattern(opened).match(text))


def is_shouted(text: str) -> bool:
    """Whether it is a sentence in capitals, and not just a name or two, as "AI VS ML" is."""
    return text.isupper() and len(text.split()) > 3 and text.capitalize().upper() == text


def _technical(text: str) -> Iterator[str]:
    yield from _ARITHMETIC.findall(text)
    for chunk in _CHUNK.findall(_UNSPACED.sub(" ", text)):
        core = chunk.lstrip("([\"'“‘").rstrip(")]\"'”’.,;:?!").removesuffix("'s").removesuffix("’s")
        if TECHNICAL.search(core):
            yield core


def find_names(sentence: Sentence) -> Iterator[str]:
    """Runs of capitalised words. Any word can open a sentence, so there one alone is no name."""
    written, words = sentence.written, sentence.words
    lettered = [word for word in written if word[0].isalpha()]
    upper = [word for word in lettered if word[0].isupper()]
    grammar = [w for w in lettered[1:] if w.lower() in STOPWORDS and not w.startswith("I")]
    is_title = len(upper) > TITLE_SHARE * len(lettered) and any(map(str.istitle, grammar))
    if is_title or sentence.text.isupper():
        return

    def is_name(i: int) -> bool:
        acronym = len(written[i]) > 1 and written[i].isupper() and written[i].isalpha()
        acronym &= written[i] != "OK"
        homonym = written[i] in _HOMONYMS and not sentence.starts_sentence(i)
        return (
            acronym
            or homonym
            or (
                written[i][0].isupper()
                and words[i] != "ok"
                and not STOPWORDS.issuperset(expanded(words[i : i + 1]))
            )
        )

    def only_opens(run: list[int]) -> bool:
        """ "Every Monday" and "Play Abbey Road", but not "Mark Twain wrote"."""
        rest = expanded(words[run[-1] + 1 :])
        is_subject = any(w in AUXILIARIES or tags(w) & {"VBZ", "VBD"} for w in rest)
        is_order = "VB" in tags(words[run[0]]) and not is_subject
        return sentence.starts_sentence(run[0]) and (is_order or words[run[0]] in UNINFLECTED)

    for named, group in groupby(range(len(words)), is_name):
        positions = list(group)
        if (
            named
            and positions[1:]
            and is_capitalised(written[positions[0]])
            and only_opens(positions)
        ):
            del positions[0]
        if named and (
            positions[1:]
            or not sentence.starts_sentence(positions[0])
            or not is_capitalised(written[positions[0]])
        ):
            yield sentence.render(positions)
