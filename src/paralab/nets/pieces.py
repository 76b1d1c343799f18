"""The word pieces of a pretrained model, which any decoder beside it must write too."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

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

    def sources(self, texts: Sequence[str]) -> list[list[int]]:
        """With the special pieces that the model expects around its input."""
        return self.tokenizer(list(texts), verbose=False)["input_ids"]

    def targets(self, texts: Sequence[str]) -> list[list[int]]:
        """With any special pieces that open an output, and up to the one that ends it."""
        rows = self.tokenizer(text_target=list(texts), verbose=False)["input_ids"]
        return [row[: (row + [self.end]).index(self.end)] + [self.end] for row in rows]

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
