"""Stand-ins for the parts of a text that a generator cannot be trusted to copy."""

import unicodedata
from collections.abc import Callable, Sequence
from itertools import count, groupby

import regex

from paralab.data.words import split_chunks
from paralab.decoding.candidates import Draw
from paralab.decoding.terms import VERBATIM, pattern

_STAND_IN, _BARE = regex.compile(r"x\d+"), regex.compile(r"(?i)(?<!\S)x(?=[\s,.?!]|$)")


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

    def reveal(self, draw: Draw) -> Draw:
        """The draw with the parts put back, less the candidates that have lost one."""
        candidates = [
            c._replace(text=text) for c in draw.candidates if (text := self.restore(c.text))
        ]
        return Draw(
            candidates, [self.restore(text, strict=False) or "" for text in draw.references]
        )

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
        words = groupby(
            zip(text, hidden, strict=True),
            lambda own: own[1] or own[0] in "_+#" or own[0].isalnum(),
        )
        runs = (list(zip(*run, strict=True)) for _, run in words)
        return "".join(
            self._name("".join(run)) if any(flags) else "".join(run) for run, flags in runs
        )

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
    def __init__(self, text: str, *_: object) -> None:
        self.text = text

    def reveal(self, draw: Draw) -> Draw:
        return draw
