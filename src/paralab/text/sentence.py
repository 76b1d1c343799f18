"""From words back to text, with the capitals and spacing of the source."""

from collections.abc import Mapping, Sequence

from paralab.text.words import (
    SENTENCE_ENDS,
    WORD,
    Words,
    capitalised,
    fold,
    is_capitalised,
    shared_spans,
    word_pairs,
)

# A position in the source sentence, or a word that the source does not supply.
Piece = int | str

_NO_SPACE_BEFORE = frozenset([*".?!,:;)]}%”", "'s"])
_NO_SPACE_AFTER = frozenset("([{$“")
_ENGLISH_SPELLING = {"i": "I", "i'm": "I'm", "i've": "I've"}


class Sentence:
    """A text that remembers how each of its words was written."""

    def __init__(self, text: str) -> None:
        found = list(WORD.finditer(text))
        self.text = text
        self.written: list[str] = [word.group() for word in found]
        self.words: Words = tuple(map(fold, self.written))
        ends = [0, *(word.end() for word in found)]
        self._gaps = [text[end : word.start()] for end, word in zip(ends, found, strict=False)]

    def starts_sentence(self, position: int) -> bool:
        return position == 0 or self.words[position - 1] in SENTENCE_ENDS

    def restore(self, words: Words, spelling: Mapping[str, str]) -> str:
        """Write `words`, a rewording of this sentence, with this sentence's capitals."""
        pieces: list[Piece] = list(words)
        for span in shared_spans(self.words, words):
            for offset in range(span.length):
                pieces[span.target + offset] = span.source + offset
        # A word used twice keeps its spelling too; a capital that only opened a sentence goes.
        in_source = {
            word: written
            for i, (word, written) in enumerate(zip(self.words, self.written, strict=True))
            if word not in spelling or not self.starts_sentence(i) or not is_capitalised(written)
        }
        for j, piece in enumerate(pieces):
            inside = j > 0 and words[j - 1] not in SENTENCE_ENDS
            if isinstance(piece, int) and inside and self.starts_sentence(piece):
                pieces[j] = words[j]
        return self.render(pieces, {w: in_source.get(w, spelling.get(w, w)) for w in words})

    def recase(self, other: "Sentence") -> str:
        """The text of `other`, a rewording, with this sentence's spelling of the words they share.

        A capital that only opens a sentence says nothing about a word's spelling.
        """
        forms: dict[str, list[str]] = {}
        for i, (word, written) in enumerate(zip(self.words, self.written, strict=True)):
            if not (self.starts_sentence(i) and is_capitalised(written)):
                forms.setdefault(word, []).append(written)
        neighbours, spelled = word_pairs(self.words), list(other.written)
        for j, word in enumerate(other.words):
            new_start = (
                j and other.starts_sentence(j) and other.words[j - 1 : j + 1] not in neighbours
            )
            # Beside "the US" that is already right, "us" is another word.
            if word in forms and not new_start and not set(forms[word]) & set(other.written):
                spelled[j] = forms[word][0]
        text = "".join(gap + written for gap, written in zip(other._gaps, spelled, strict=True))
        return capitalised(text) if self._opens_with_capital else text

    @property
    def _opens_with_capital(self) -> bool:
        return not next((w for w in self.written if w[0].isalpha()), "a").islower()

    def render(self, pieces: Sequence[Piece], spelling: Mapping[str, str] | None = None) -> str:
        """Join pieces into text. Neighbours in the source keep the spacing that they had."""
        spelling = _ENGLISH_SPELLING if spelling is None else spelling
        capitals = self.text != self.text.lower()
        text = ""
        for j, piece in enumerate(pieces):
            if isinstance(piece, int):
                word, moved = self.written[piece], not self.starts_sentence(piece)
            else:
                word, moved = spelling.get(piece, piece) if capitals else piece, True
            opens = j == 0 or self.word(pieces[j - 1]) in SENTENCE_ENDS
            if opens and moved and self._opens_with_capital and word.islower():
                word = word[0].upper() + word[1:]
            text += (self._gap(pieces[j - 1], piece) if j else "") + word
        return text

    def word(self, piece: Piece) -> str:
        return self.words[piece] if isinstance(piece, int) else piece

    def _gap(self, before: Piece, after: Piece) -> str:
        if isinstance(before, int) and after == before + 1:
            return self._gaps[before + 1]
        if self.word(after) in _NO_SPACE_BEFORE or self.word(before) in _NO_SPACE_AFTER:
            return ""
        # A quotation mark shows by its spacing in the source whether it opens or closes.
        closes = isinstance(after, int) and self._is_mark(after) and self._is_attached(after)
        opens = isinstance(before, int) and self._is_mark(before) and not self._is_attached(before)
        return "" if closes or opens else " "

    def _is_mark(self, position: int) -> bool:
        return self.words[position] in "\"'‘"

    def _is_attached(self, position: int) -> bool:
        return position > 0 and not self._gaps[position]
