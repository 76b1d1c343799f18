"""An English text's kind, tense and persons, as far as its words show them without a parser.

"Book sales" may be an order or a thing, so a text has traits that are certain and others that are
only possible. A rewording is at fault if one side is sure of what the other cannot be.
"""

from collections.abc import Iterator
from itertools import pairwise

from paralab.text.english import (
    ARTICLES,
    AUXILIARIES,
    MODALS,
    article_for,
    expanded,
    forms,
    in_dictionary,
    tags,
)
from paralab.text.paragraph import Paragraph
from paralab.text.sentence import Sentence
from paralab.text.words import STOPWORDS, Words, is_punctuation, split_words


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PERSONS = [
    _words("i me my mine myself"),
    _words("we us our ours ourselves"),
    _words("you your yours yourself yourselves u"),
    _words("he him his himself"),
    _words("she her hers herself"),
    _words("they their theirs themselves"),
]
_SUBJECTS = _words("i we you he she they it there")
_DETERMINERS = ARTICLES | _words("my our your his her their its some any this that these those")
_OBJECTS = _DETERMINERS | _words("me us him them it")
_QUESTION_WORDS = _words("what which who whom whose when where why how whats")
_PRESENT_BE = _words("am is are be being get gets getting")
_PAST = _words("was were did had")
_LEAD_INS = _words("please kindly just now then so and but also ok okay yes yeah hey hi well no")
_NO_ORDERS = _words("thank like need want saw while")  # most have their "I" left out
_NAMES = _words("Will May US A")  # inside a sentence, where they keep their capitals
_OF_THE_FUTURE = _words(
    "will shall would going tomorrow tonight next soon expect expected about likely"
)
_PARTITIVES = _words("some one few several among amongst a an any part certain examples")
_HEDGES = {("some", "of", "the"), ("one", "of", "the")}
# Superlatives that need not be meant so. "The best way to" only asks how.
_PLAIN_ENOUGH = _words("latest earliest nearest closest least slightest")
_IDIOMS = {"best way", "best ways", "best method", "best of", "most part", "most of"}
# They can say what a superlative does.
_UTMOST = _words(
    "top ideal optimal perfect main major leading chief primary favorite favourite maximum minimum "
    "record ever never first last majority peak ultimate least mostly mainly usually typically"
)

QUESTION, ORDER, STATEMENT = KINDS = "a question", "an order", "a statement"
PAST, FUTURE = "the past", "the future"


class Traits:
    def __init__(self, text: str) -> None:
        sentence = Sentence(text)
        words = (
            written if written in _NAMES and not sentence.starts_sentence(i) else word
            for i, (word, written) in enumerate(zip(sentence.words, sentence.written, strict=True))
        )
        self.words = expanded(tuple(words))
        self.persons = {person for person in PERSONS if not person.isdisjoint(self.words)}
        parts = [expanded(split_words(part)) for part in Paragraph(text).sentences]
        self.questions = sum("?" in part[-4:] for part in parts)
        found = [trait for part in parts for trait in _kinds(part)] + list(_tenses(self.words))
        self.possible = {trait for trait, _ in found}
        self.certain = {trait for trait, is_certain in found if is_certain}
        if self.possible & set(KINDS) != {STATEMENT}:  # "It is late. Go." is no mere statement
            self.certain.discard(STATEMENT)

    def change(self, other: "Traits") -> str | None:
        """How `other`, a rewording, departs from this text."""
        lost, gained = self.certain - other.possible, other.certain - self.possible
        if kinds := sorted(lost.intersection(KINDS)):
            return f"it is no longer {kinds[0]}"
        if kinds := sorted(gained.intersection(KINDS)):
            return f"it has become {kinds[0]}"
        if lost or gained or self._has_inflected(other, "VBD") or other._has_inflected(self, "VBD"):
            return "it changes the tense"
        if self.persons - other.persons and other.persons - self.persons:
            return "it changes the person"
        if self._has_inflected(other, "NNS") or other._has_inflected(self, "NNS"):
            return "it changes between singular and plural"
        if other.questions > max(1, self.questions) + self.words.count("and"):
            return "it asks one more question"
        if self._has_hedged(other) or other._has_hedged(self):
            return "it changes between all and some"
        if self._is_superlative and not other._may_be_superlative:
            return "it loses a superlative"
        return None

    def _has_hedged(self, other: "Traits") -> bool:
        """Whether "the causes" is "some of the causes" in `other`."""
        ends = range(3, len(other.words))
        parts = {other.words[i] for i in ends if other.words[i - 3 : i] in _HEDGES}
        wholes = {word for before, the, word in self._triples if the == "the" and before != "of"}
        are_utmost = all(any(_is_utmost(w) or w == "top" for w in side) for side in (parts, wholes))
        return bool(parts & wholes or are_utmost) and _PARTITIVES.isdisjoint(self.words)

    @property
    def _triples(self) -> Iterator[Words]:
        return zip(("", *self.words), self.words, (*self.words[1:], ""), strict=False)

    @property
    def _is_superlative(self) -> bool:
        return any(
            before == "the" and _is_utmost(word) and f"{word} {after}" not in _IDIOMS
            for before, word, after in self._triples
        )

    @property
    def _may_be_superlative(self) -> bool:
        return any(_is_utmost(w) or w in _UTMOST or tags(w) & {"JJR", "RBR"} for w in self.words)

    def new_fault(self, other: "Traits") -> str | None:
        """A slip that `other` has, and this text does not."""
        old = set(pairwise(self.words))
        for first, second in (pair for pair in pairwise(other.words) if pair not in old):
            if first == second and first.isalpha() and first not in ("had", "that", "do"):
                return f'it says "{first}" twice'
            if first in ARTICLES and (second in ARTICLES | AUXILIARIES - MODALS | {".", "?"}):
                return f'"{first}" has no noun'
            if first in ("a", "an"):
                right = {article for article in ("a", "an") if (article, second) in old}
                right = right or ({article_for(second)} if in_dictionary(second) else {first})
                if first not in right and second not in ("and", "or", "in", "of", "on", "as"):
                    return f'"{first} {second}" has the wrong article'
        return None

    def _has_inflected(self, other: "Traits", tag: str) -> bool:
        """Whether a word with the `tag` is a plain form in `other`, with no call for it."""
        for before, word in pairwise(self.words):
            lemmas = {lemma for lemma, found in forms(word) if found == tag and lemma != word}
            is_gone = word not in other.words and word not in MODALS  # "could" is seldom past
            for same, new in pairwise(other.words) if is_gone else ():
                if new in self.words or lemmas.isdisjoint(lemma for lemma, _ in forms(new)):
                    continue
                if tag == "VBD" and same == before and PAST not in other.possible:
                    return not tags(new).isdisjoint({"VB", "VBZ"}) and PAST in self.possible
                # "boils" may be a verb, but not after a determiner or an adjective.
                is_noun = before in _DETERMINERS or "VBZ" not in tags(word) or "JJS" in tags(before)
                is_counted = not _words("every each any all").isdisjoint([*self.words, same])
                if tag == "NNS" and new in lemmas and is_noun and same == before and not is_counted:
                    return True
        return False


def _is_utmost(word: str) -> bool:
    return word == "most" or ("JJS" in tags(word) and word not in _PLAIN_ENOUGH)


def _kinds(words: Words) -> Iterator[tuple[str, bool]]:
    """Each kind that one sentence may be, and whether it certainly is."""
    clauses = list(_clauses(words))
    first, second, third, *_ = (*next(iter(clauses), ()), "", "", "")
    if "?" in words[-4:]:
        yield QUESTION, True
        return
    inverted = first in AUXILIARIES - {"do", "have", "had", "should", "may"} and second != "not"
    inverted |= first in AUXILIARIES and second in _SUBJECTS - {"it"}
    inverted &= not (first == "should" and words[-1:] == (".",))  # "Should it rain, stay in."
    if (inverted and "please" not in words) or (
        first in _QUESTION_WORDS and not AUXILIARIES.isdisjoint([second]) and words[-1] != "."
    ):
        yield QUESTION, True
        return
    openings = {clause[0] for clause in clauses}
    if may_ask := not openings.isdisjoint(_QUESTION_WORDS | AUXILIARIES):
        yield QUESTION, False
    is_verb = first not in AUXILIARIES and "VB" in tags(first) and first not in _NO_ORDERS
    if (is_verb and second in _OBJECTS and third not in AUXILIARIES) or (
        "please" in words[:1] or (first, second) == ("do", "not")
    ):
        yield ORDER, True
        return
    may_order = "please" in words or any(clause[:2] == ("do", "not") for clause in clauses)
    if may_order := may_order or any("VB" in tags(w) for w in openings - STOPWORDS - {"while"}):
        yield ORDER, False
    # A few nouns, as typed into a search box, may be meant as anything.
    has_verb = not (AUXILIARIES | _SUBJECTS).isdisjoint(words) or words[-1:] == (".",)
    yield STATEMENT, has_verb and not (may_ask or may_order)
    if not has_verb:
        yield from ((QUESTION, False), (ORDER, False))


def _clauses(words: Words) -> Iterator[Words]:
    """What follows the start and each comma, less the likes of "please"."""
    for start, before in enumerate((",", *words)):
        if before in (",", ";", ":"):
            rest = words[start:]
            while rest and (rest[0] in _LEAD_INS or is_punctuation(rest[0])):
                rest = rest[1:]
            if rest:
                yield rest


def _tenses(words: Words) -> Iterator[tuple[str, bool]]:
    for i, word in enumerate(words):
        before, after = words[max(0, i - 3) : i], "".join(words[i + 1 : i + 2])
        found, previous = tags(word), "".join(before[-1:])
        if word in _PAST:
            yield PAST, not ("if" in words[:i] or "wish" in before or after == "better")
        elif word in ("would", "could", "ago"):
            yield PAST, False
        elif found & {"VBD", "VBN"} and word not in MODALS and _PRESENT_BE.isdisjoint(before):
            is_plain = not found.isdisjoint({"VB", "NN"})  # "put", "thought"
            has_subject = previous in _SUBJECTS and AUXILIARIES.isdisjoint(before)
            yield PAST, has_subject and not is_plain and word != "got" and "if" not in words[:i]
        if word in _OF_THE_FUTURE:
            is_plan = (word, after) == ("going", "to") and "".join(words[i + 2 : i + 3]) == "be"
            yield FUTURE, is_plan or (word == "will" and previous not in _DETERMINERS - {"this"})
