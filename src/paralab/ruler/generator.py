"""PG_α and PG_β (Eq. 12): a generator that reads a sentence, [SEP], and a draft."""

import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from paralab.data import datamodule
from paralab.data.corpus import Pair
from paralab.data.words import Words
from paralab.ruler.loose import is_loose
from paralab.writers.module import WriterModule
from paralab.writers.writer import Prompt

# Chooses the auxiliary input of a training pair.
Hints = Callable[[Pair, random.Random], Words]


class Example(NamedTuple):
    source: Words
    draft: Words
    target: Words


class Generator(WriterModule):
    """The two generators are one module; they differ in the hints they are trained on."""

    def encode_marked(self, source: Words, draft: Words, target: Words) -> datamodule.Example:
        """A loose pair is marked as such, and loses its draft."""
        given, wanted = self.sentence(source), self.sentence(target)
        loose = is_loose(given, wanted, self.writer.vocabulary)
        return self.writer.example(Prompt(given, source if loose else draft, loose), wanted)

    def losses(self, examples: Sequence[Example]) -> list[float]:
        """Each target's cross-entropy per token."""
        return self.writer.losses([self.encode(*example) for example in examples])
