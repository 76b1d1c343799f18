"""What a paraphrase must keep of its source, and the stand-ins that help a generator keep it."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import count, groupby, pairwise

import regex

from paralab.text.english import expanded, in_dictionary, is_english, is_word, tags
from paralab.text.grammar import Traits
from paralab.text.sentence import Sentence
from paralab.text.terms import VERBATIM, count_term, find_kept, find_terms, pattern
from paralab.text.words import STOPWORDS, Words, bare, is_punctuation, split_chunks, split_words

_NEGATION = regex.compile(
    r"""no | not | never | none | nothing | nobody | nowhere | neither | without | cannot | \w+n't
    | (?: do | does | did | is | are | was | were | has | have | had ) nt
    | (?: ai | ca | wo | could | should | would ) nt
    """,
    regex.VERBOSE,
)
# Without "one", which is more often a pronoun.
_NUMBERS = frozenset(
    regex.findall(
        r"\w+",
        """zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
        sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
        hundred thousand lakh million crore billion trillion dozen half twice""",
    )
)
_DETERMINERS = frozenset(["a", "an", "the", "my", "your", "our", "their", "his", "her", "'s"])
# What stands on either side of these may change places.
_SYMMETRIC = frozenset(["and", "or", "nor", "vs", "versus", "between", "is", "are", "was", "were"])
_AFTER_AN_ANSWER = frozenset([",", ".", "!", "i", "i'm", "i'd", "we", "thanks", "thank"])
_DIRECTIONS = {"from": "from", "to": "to", "into": "to", "before": "before", "after": "after"}
MAX_SENTENCE_CHARACTERS = 1_000
NEARBY = 9  # words, within which a repeat is a stutter
CLAUSE = 3  # of the source's content words, whose repeat is one at any distance
_STAND_IN, _BARE = regex.compile(r"x\d+"), regex.compile(r"(?i)(?<!\S)x(?=[\s,.?!]|$)")


class Guard:
    """Finds the faults of a source's rewordings that need no model: of fact, and of English."""

    def __init__(
        self,
        source: str,
        keep: Sequence[str] = (),
        is_ordinary: Callable[[str], bool] = in_dictionary,
    ) -> None:
        """`is_ordinary` knows the words that are usually written in lower case."""
        sentence = Sentence(source)
        self.source, self.terms = source, find_terms(source, keep)
        phrases = [*find_kept(source, keep), *(found[0] for found in VERBATIM.finditer(source))]
        self._phrases = {phrase: count_term(source, phrase) for phrase in phrases}
        self._words, self._names = sentence.words, [split_words(term) for term in self.terms]
        self._line = self._line_of(self._words)
        # At the start or in a title, a capital may or may not mark a name.
        self._maybe_names = {
            word
            for word, written in zip(sentence.words, sentence.written, strict=True)
            if written[0].isupper()
            and not STOPWORDS.issuperset(expanded((word,)))
            and not is_ordinary(word)
        }

    def keeps_phrases(self, output: str) -> bool:
        """The user's own, and addresses and code, each as often as the source has it."""
        return all(count_term(output, phrase) >= n for phrase, n in self._phrases.items())

    def fault(self, output: str) -> str | None:
        """Why `output` is no paraphrase, if that shows without a model."""
        return self.changed_fact(output) or self._bad_english(output)

    def changed_fact(self, output: str) -> str | None:
        words = split_words(output)
        if not _negations(words, self._words) & _negations(self._words, words):
            return "it adds or drops a negation"
        lost = [term for term in self.terms if not count_term(output, term)]
        lost += [phrase for phrase, n in self._phrases.items() if count_term(output, phrase) < n]
        lost += sorted((self._maybe_names | _NUMBERS.intersection(self._words)) - _parts(words))
        if lost:
            return f'it loses "{lost[0]}"'
        named = {word for term in find_terms(output) for word in split_words(term)}
        new = (named | _NUMBERS & _parts(words)) - _parts(self._words)
        if added := sorted(word for word in new if not self._is_compound(word)):
            return f'it adds "{added[0]}"'
        if self._repeats(words):
            return "it repeats itself"
        if self._swaps(line := self._line_of(words)) or self._turns(line):
            return "it changes who does what, or a direction"
        return None

    def _is_compound(self, word: str) -> bool:
        """ "9-person" and "Texas-based" add nothing to a source that has the 9 or Texas."""
        first, _, rest = word.partition("-")
        is_measure = first.isdigit() and in_dictionary(rest)
        return first in self._words and (is_measure or rest == "based")

    def _bad_english(self, output: str) -> str | None:
        if not self._traits:
            return None
        traits = Traits(output)
        for word in bare(traits.words):
            if word not in self._traits.words and not (
                word == "'s" or self._is_compound(word) or is_word(word)
            ):
                return f'"{word}" is not an English word'
        return self._traits.new_fault(traits) or self._traits.change(traits)

    @cached_property
    def _traits(self) -> Traits | None:
        """A source in another language has none, and only its facts are checked."""
        return Traits(self.source) if is_english(self.source) else None

    def _line_of(self, words: Words) -> Words:
        """Without determiners and marks, and with each term as one word."""
        text = f" {' '.join(words)} "
        for name in self._names:
            text = text.replace(f" {' '.join(name)} ", f" {'_'.join(name)} ")
        return tuple(word for word in bare(tuple(text.split())) if word not in _DETERMINERS)

    def _repeats(self, output: Words) -> bool:
        """A small model's stutter: "to Rome from Paris to Rome", or a whole clause said again."""
        counts = Counter(word for word in bare(output) if word not in STOPWORDS)
        again = {word for word, count in counts.items() if count > max(1, self._words.count(word))}
        return len(again.intersection(self._words)) >= CLAUSE or any(
            word in again and word in output[i + 1 : i + NEARBY] for i, word in enumerate(output)
        )

    def _swaps(self, output: Words) -> bool:
        """Two words have changed sides around a third: "Rome to Paris", "Bob paid Alice"."""
        source = self._line
        for i, (pivot, old) in enumerate(pairwise(source)):
            for j, (same, new) in enumerate(pairwise(output)):
                if same == pivot and pivot not in _SYMMETRIC and STOPWORDS.isdisjoint({old, new}):
                    came = new in source[:i] and new not in source[i:]
                    if came and old in output[:j] and old not in output[j:]:
                        return True
        return False

    def _turns(self, output: Words) -> bool:
        """ "from Paris" has become "to Paris", or half of a "from ... to ..." is gone."""
        old, new = set(_directed(self._line)), set(_directed(output))
        if {"from", "to"} <= {marker for marker, _ in old}:
            start = self._line.index("from")
            route = {(m, word) for m, word in old if word in self._line[start:] and word in output}
            if not route <= new:
                return True
        return any(word in {word for _, word in old - new} for _, word in new - old)


def _parts(words: Words) -> set[str]:
    return {part for word in words for part in (word, *word.split("-"))}


def _negations(words: Words, other: Words) -> set[int]:
    """How many it may be said to have, since "unable" may stand for the `other`'s "not able".

    The "No" that opens an answer denies nothing that follows it.
    """
    count = sum(
        bool(_NEGATION.fullmatch(word))
        for before, word, after in zip((".", *words), words, (*words[1:], ""), strict=False)
        if not (word == "no" and is_punctuation(before) and after in _AFTER_AN_ANSWER)
    )
    return {count, count + sum(_denies(word) for word in words if word not in other)}


def _denies(word: str) -> bool:
    return word in ("0", "zero") or (word[:2] == "un" and "JJ" in tags(word[2:]))


def _directed(line: Words) -> Iterator[tuple[str, str]]:
    for marker, word in pairwise(line):
        if marker in _DIRECTIONS and word not in STOPWORDS:
            yield _DIRECTIONS[marker], word


class Masked:
    """Hides addresses, code, the `hidden` phrases, and words that the model cannot write.

    The stand-in is the word without its accents if that will do, and else x1, x2, ...
    """

    def __init__(
        self, text: str, can_write: Callable[[str], bool], hidden: Sequence[str] = ()
    ) -> None:
        self._taken, self._parts = text.lower(), dict[str, str]()
        self._numbered = (name for n in count(1) if (name := f"x{n}") not in self._taken)
        longest_first = sorted(hidden, key=len, reverse=True)
        for part in [VERBATIM, *map(pattern, longest_first)]:
            text = self._hide(text, part)
        self.text = " ".join(self._spell(chunk, can_write) for chunk in text.split())

    def restore(self, output: str, strict: bool = True) -> str | None:
        """`output` with the parts put back. If it is `strict` and has lost one, None."""
        for name, part in reversed(self._parts.items()):  # a later part may hold an earlier name
            output, found = pattern(name, any_case=True).subn(part.replace("\\", r"\\"), output)
            if strict and not found:
                return None
        strays = (name for name in _STAND_IN.findall(output.lower()) if name not in self._taken)
        # A model may also write half of a stand-in.
        halved = "x1" in self._parts and _BARE.search(output) and not _BARE.search(self._taken)
        return None if strict and (any(strays) or halved) else output

    def _hide(self, text: str, part: regex.Pattern[str]) -> str:
        """A stand-in is a word by itself, so it takes in the letters that touch the part."""
        hidden = [False] * len(text)
        for found in part.finditer(text):
            hidden[slice(*found.span())] = [True] * len(found[0])

        def is_in_word(i: int) -> bool:
            return hidden[i] or text[i] in "_+#" or text[i].isalnum()

        pieces = []
        for _, group in groupby(range(len(text)), is_in_word):
            positions = list(group)
            span = slice(positions[0], positions[-1] + 1)
            pieces.append(self._name(text[span]) if any(hidden[span]) else text[span])
        return "".join(pieces)

    def _spell(self, chunk: str, can_write: Callable[[str], bool]) -> str:
        for word in split_chunks(chunk):
            if not can_write(word):
                letters = regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", word))
                usable = (
                    letters.strip() and can_write(letters) and letters.lower() not in self._taken
                )
                chunk = chunk.replace(word, self._name(word, letters if usable else None), 1)
        return chunk

    def _name(self, part: str, name: str | None = None) -> str:
        names = {known: name for name, known in self._parts.items()}
        if part not in names:
            free = name and name.lower() not in map(str.lower, self._parts)
            names[part] = name if name and free else next(self._numbered)
            self._parts[names[part]] = part
        return names[part]


class Unmasked(Masked):
    """Hides nothing."""

    def __init__(self, text: str, *_: object) -> None:
        self.text = text

    def restore(self, output: str, strict: bool = True) -> str:
        return output
