"""PG_α and PG_β (Eq. 12): a generator that reads a sentence, [SEP], and a draft."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from paralab.data import datamodule
from paralab.data.corpus import Pair
from paralab.data.words import Sentence, Words, split_words
from paralab.decoding.settings import SearchSettings
from paralab.ruler.loose import is_loose
from paralab.ruler.writers import Prompt, Writer
from paralab.training.module import Seq2Seq
from paralab.training.settings import StageSettings
from paralab.training.tracking import Table

# Chooses the auxiliary input of a training pair.
Hints = Callable[[Pair, random.Random], Words]


class Example(NamedTuple):
    source: Words
    draft: Words
    target: Words


class Generator(Seq2Seq):
    """The two generators are one module; they differ in the hints they are trained on."""

    def __init__(self, writer: Writer, texts: Mapping[Words, str], stage: StageSettings) -> None:
        """`texts` has the sentences as they were written."""
        super().__init__(writer.network, stage)
        self.writer, self._text = writer, texts.get

    def encode(
        self, source: Words, draft: Words, target: Words, mark_loose: bool = False
    ) -> datamodule.Example:
        prompt, wanted = Prompt(self._sentence(source), draft), self._sentence(target)
        if mark_loose and is_loose(prompt.source, wanted, self.writer.vocabulary):
            prompt = Prompt(prompt.source, source, loose=True)
        return self.writer.example(prompt, wanted)

    def losses(self, examples: Sequence[Example]) -> list[float]:
        """Each target's cross-entropy per token."""
        return self.writer.losses([self.encode(*example) for example in examples])

    def samples(self, sources: Sequence[Words]) -> Table:
        """Its likeliest output for each, other than a copy if it has one."""
        prompts = [Prompt(self._sentence(words), words) for words in sources]
        found = self.writer.write(prompts, SearchSettings(width=3), seed=0)
        rows = []
        for prompt, own in zip(prompts, found, strict=True):
            texts = sorted((c.text for c in own), key=lambda t: split_words(t) == prompt.draft)
            rows.append({"source": prompt.source.text, "output": next(iter(texts), "")})
        return rows

    def _sentence(self, words: Words) -> Sentence:
        return Sentence(self._text(words) or " ".join(words))
