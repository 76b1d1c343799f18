"""A paraphraser that draws its candidates from one generator."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from paralab.data.sentence import Sentence
from paralab.decoding.candidates import Draw
from paralab.training.model_folder import ModelFolder
from paralab.writers.settings import WriterDecodingSettings
from paralab.writers.word_model import WordModel
from paralab.writers.writer import Prompt, Writer

MAX_TOKENS = 240  # with a draft, that fits the 512 positions of the smaller pretrained models


@dataclass(repr=False, eq=False)
class WriterModel(WordModel):
    writer: Writer
    decoding: WriterDecodingSettings = field(kw_only=True)

    def _draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        settings = self.decoding
        prompts = [Prompt.plain(Sentence(text)) for text in texts]
        found = self.writer.write(prompts, settings.search.widened(n), seed)
        draws = [Draw.of(own) for own in found]
        if settings.beam:
            beam = replace(settings.search, strategy="beam", width=settings.beam)
            for draw, own in zip(draws, self.writer.write(prompts, beam, seed), strict=True):
                draw.candidates.extend(own)
        return draws

    def _too_long(self, text: str) -> str | None:
        if reason := super()._too_long(text):
            return reason
        tokens = self.writer.length(Prompt.plain(Sentence(text)))
        too_many = f"it has {tokens} word pieces, and this model takes at most {MAX_TOKENS}"
        return too_many if tokens > MAX_TOKENS else None

    def _can_write(self, word: str) -> bool:
        return self.writer.can_write(word)

    def _save_parts(self, folder: ModelFolder) -> None:
        self.writer.save(folder)
