"""The LightningModule that trains a generator."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from paralab.data.datamodule import Example
from paralab.data.sentence import Sentence
from paralab.data.words import Words, split_words
from paralab.decoding.settings import SearchSettings
from paralab.training.module import Seq2Seq
from paralab.training.settings import StageSettings
from paralab.training.tracking import Table
from paralab.writers.writer import Prompt, Writer

# The rule evaluator comes back to the same pairs with other drafts.
_sentence = lru_cache(maxsize=20_000)(Sentence)


class WriterModule(Seq2Seq):
    def __init__(self, writer: Writer, texts: Mapping[Words, str], stage: StageSettings) -> None:
        """`texts` has the sentences as they were written."""
        super().__init__(writer.network, stage)
        self.writer, self._text = writer, texts.get

    def encode(self, source: Words, draft: Words, target: Words) -> Example:
        return self.writer.example(Prompt(self.sentence(source), draft), self.sentence(target))

    def samples(self, sources: Sequence[Words]) -> Table:
        """Its likeliest output for each, other than a copy if it has one."""
        prompts = [Prompt(self.sentence(words), words) for words in sources]
        found = self.writer.write(prompts, SearchSettings(width=3), seed=0)
        rows = []
        for prompt, own in zip(prompts, found, strict=True):
            texts = sorted((c.text for c in own), key=lambda t: split_words(t) == prompt.draft)
            rows.append({"source": prompt.source.text, "output": next(iter(texts), "")})
        return rows

    def sentence(self, words: Words) -> Sentence:
        return _sentence(self._text(words) or " ".join(words))
