"""Generators over whole words, which learn from scratch."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from paralab.data.datamodule import Example
from paralab.data.sentence import Sentence
from paralab.nets.vocabulary import BOS, EOS, WordVocabulary
from paralab.training.model_folder import ModelFolder
from paralab.writers.writer import Prompt, Writer


class WordWriter(Writer):
    """Reads the source, [SEP], and the draft."""

    def __init__(self, network: Any, vocabulary: WordVocabulary) -> None:
        self.network, self.vocabulary = network, vocabulary

    def source(self, prompt: Prompt) -> list[int]:
        pair = self.vocabulary.encode_pair(prompt.source.words, prompt.draft, self._rare(prompt))
        return [BOS, *pair] if prompt.loose else pair

    def example(self, prompt: Prompt, target: Sentence) -> Example:
        tokens = self.vocabulary.encode(target.words, self._rare(prompt))
        return Example(self.source(prompt), [*tokens, EOS])

    def texts(self, prompt: Prompt, outputs: Sequence[Sequence[int]]) -> list[str]:
        rare, spelling = self._rare(prompt), self.vocabulary.spelling
        return [prompt.source.restore(self.vocabulary.decode(o, rare), spelling) for o in outputs]

    def can_write(self, word: str) -> bool:
        return True

    def _embedded(self, prompt: Prompt) -> tuple[list[int], Tensor]:
        tokens = self.vocabulary.encode(prompt.source.words, self._rare(prompt))
        return tokens, self.network.encoder.embedding.weight

    def save(self, folder: ModelFolder) -> None:
        folder.write_weights(self.network)

    def length(self, prompt: Prompt) -> int:
        return max(len(prompt.source.words), len(prompt.draft))

    def _rare(self, prompt: Prompt) -> list[str]:
        return self.vocabulary.rare_words(prompt.source.words + prompt.draft)


class PlainWriter(WordWriter):
    """Reads the source alone."""

    def source(self, prompt: Prompt) -> list[int]:
        return [*self.vocabulary.encode(prompt.source.words, self._rare(prompt)), EOS]
