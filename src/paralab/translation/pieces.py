"""The word pieces that a translator writes, which any decoder beside it must write too."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from paralab.data.words import split_chunks

CACHED_WORDS = 200_000


class Pieces:
    """The target side of a Hugging Face tokenizer."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        # Some Marian models have a vocabulary for each side.
        self.ids: dict[str, int] = getattr(tokenizer, "target_encoder", {}) or tokenizer.get_vocab()
        self.of_word = lru_cache(CACHED_WORDS)(self._of_word)

    @cached_property
    def size(self) -> int:
        return max(self.ids.values()) + 1

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer(text_target=list(texts), add_special_tokens=False, verbose=False)
        return encoded["input_ids"]

    def decode(self, pieces: Sequence[int]) -> str:
        return " ".join(self.tokenizer.decode(pieces, skip_special_tokens=True).split())

    def can_write(self, word: str) -> bool:
        """False if it needs the unknown piece, spells a special one, or vanishes."""
        pieces = self.of_word(word)
        return bool(pieces) and self.specials.isdisjoint(pieces)

    @cached_property
    def specials(self) -> frozenset[int]:
        return frozenset(self.tokenizer.all_special_ids)

    def _of_word(self, word: str) -> tuple[int, ...]:
        return tuple(self.encode([f" {word}"])[0])


class Masked:
    """A text in which stand-ins, x1, x2, ..., carry the words that the pieces cannot spell."""

    def __init__(self, text: str, pieces: Pieces) -> None:
        lost = dict.fromkeys(word for word in split_chunks(text) if not pieces.can_write(word))
        taken = set(re.findall(r"x\d+", text.lower()))
        free = (name for n in range(len(taken) + len(lost)) if (name := f"x{n + 1}") not in taken)
        names = dict(zip(lost, free, strict=False))
        self._words = {name: word for word, name in names.items()}
        self.text = " ".join(_swap(chunk, names) for chunk in text.split())

    def restore(self, output: str) -> str | None:
        """`output` with the words put back, or None if it has lost one."""
        stand_in = re.compile(r"\b[xX]\d+\b")
        if not self._words.keys() <= {name.lower() for name in stand_in.findall(output)}:
            return None
        return stand_in.sub(lambda found: self._words.get(found[0].lower(), found[0]), output)


def _swap(chunk: str, names: dict[str, str]) -> str:
    for word in split_chunks(chunk):
        chunk = chunk.replace(word, names.get(word, word), 1)
    return chunk
