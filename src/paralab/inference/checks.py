"""What a paraphrase must keep of its source, and the stand-ins that help a generator keep it."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count, groupby, pairwise

import regex

from paralab.text.sentence import Sentence
from paralab.text.terms import VERBATIM, count_term, find_kept, find_terms, pattern
from paralab.text.words import STOPWORDS, Words, bare, split_chunks, split_words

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
_DIRECTIONS = {"from": "from", "to": "to", "into": "to", "before": "before", "after": "after"}
_STAND_IN, _BARE = regex.compile(r"x\d+"), regex.compile(r"(?i)(?<!\S)x(?=[\s,.?!]|$)")


class Guard:
    """Passes the rewordings of a source that keep its terms, its negations and its directions."""

    def __init__(
        self,
        source: str,
        keep: Sequence[str] = (),
        is_ordinary: Callable[[str], bool] = lambda word: False,
    ) -> None:
        """`is_ordinary` knows the words that are usually written in lower case."""
        sentence = Sentence(source)
        self.terms = find_terms(source, keep)
        phrases = [*find_kept(source, keep), *(found[0] for found in VERBATIM.finditer(source))]
        self._phrases = {phrase: count_term(source, phrase) for phrase in phrases}
        self._words, self._names = sentence.words, [split_words(term) for term in self.terms]
        self._line = self._line_of(self._words)
        # At the start or in a title, a capital may or may not mark a name.
        self._maybe_names = {
            word
            for word, written in zip(sentence.words, sentence.written, strict=True)
            if written[0].isupper() and word not in STOPWORDS and not is_ordinary(word)
        }

    def keeps_phrases(self, output: str) -> bool:
        """The user's own, and addresses and code, each as often as the source has it."""
        return all(count_term(output, phrase) >= n for phrase, n in self._phrases.items())

    def passes(self, output: str) -> bool:
        words = split_words(output)
        return (
            _negations(words) == _negations(self._words)
            and _NUMBERS.intersection(words) == _NUMBERS.intersection(self._words)
            and self._maybe_names.issubset(words)
            and self.keeps_phrases(output)
            and all(count_term(output, term) for term in self.terms)
            and not self._invents(output)
            and not self._repeats(words)
            and not self._swaps(line := self._line_of(words))
            and not self._turns(line)
        )

    def _invents(self, output: str) -> bool:
        """A name, a number or a sign that the source does not have."""
        named = {word for term in find_terms(output) for word in split_words(term)}
        return not named.issubset(self._words)

    def _line_of(self, words: Words) -> Words:
        """Without determiners and marks, and with each term as one word."""
        text = f" {' '.join(words)} "
        for name in self._names:
            text = text.replace(f" {' '.join(name)} ", f" {'_'.join(name)} ")
        return tuple(word for word in bare(tuple(text.split())) if word not in _DETERMINERS)

    def _repeats(self, output: Words) -> bool:
        """A small model's stutter: "to Rome from Paris to Rome"."""
        counts = Counter(word for word in bare(output) if word not in STOPWORDS)
        return any(count > max(1, self._words.count(word)) for word, count in counts.items())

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


def _negations(words: Words) -> int:
    return sum(bool(_NEGATION.fullmatch(word)) for word in words)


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
