"""A generator over a pretrained model's pieces."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from paralab.data.corpus import Corpus
from paralab.data.datamodule import Example
from paralab.data.sentence import Sentence
from paralab.decoding.candidates import Candidate
from paralab.decoding.ctranslate import CTranslate2
from paralab.decoding.forced import forced_losses
from paralab.decoding.settings import SearchSettings
from paralab.errors import ParalabError
from paralab.nets.devices import best_device, device_of, quickest_dtype
from paralab.nets.fine_tuned import FineTuned
from paralab.nets.pieces import Pieces
from paralab.nets.pretrained import Pretrained, save_pretrained
from paralab.nets.vocabulary import WordVocabulary, pad
from paralab.training.model_folder import ModelFolder
from paralab.writers.settings import GeneratorSettings
from paralab.writers.writer import Prompt, Writer

GENERATOR, PIECES = "generator", "pieces.json"
LOOSE = "related: "


class PieceWriter(Writer):
    network: FineTuned

    def __init__(
        self,
        network: FineTuned,
        vocabulary: WordVocabulary,
        pieces: Pieces,
        saved: Pretrained | None = None,
    ) -> None:
        self.network, self.vocabulary, self.pieces, self._saved = network, vocabulary, pieces, saved

    @classmethod
    def of(cls, settings: GeneratorSettings, corpus: Corpus, vocabulary: WordVocabulary) -> Self:
        """Ready to fine-tune, with the pieces that most of the corpus's clusters use."""
        found = Pretrained.find(str(settings.pretrained))
        model, pieces = found.model(), Pieces(found.tokenizer())
        if None in (pieces.end, model.generation_config.decoder_start_token_id):
            raise ParalabError(f"{settings.pretrained} names no token to start or end a text with.")
        counts = Counter[int]()
        for cluster in corpus.clusters:
            counts.update(set().union(*pieces.targets([corpus.texts[words] for words in cluster])))
        del counts[pieces.end], counts[pieces.tokenizer.unk_token_id]
        common = sorted(counts, key=lambda piece: (-counts[piece], piece))[: settings.pieces]
        return cls(FineTuned(model, [pieces.end, *common], settings.dropout), vocabulary, pieces)

    @staticmethod
    def is_in(folder: ModelFolder) -> bool:
        return (folder.path / PIECES).exists() or (folder.path / GENERATOR).exists()

    @classmethod
    def load(cls, folder: ModelFolder, vocabulary: WordVocabulary) -> Self:
        saved, device = Pretrained(str(folder.path / GENERATOR)), best_device()
        # Forked, so that loading leaves the caller's random numbers alone.
        with folder.reading(PIECES), torch.random.fork_rng(devices=[]):
            tuned = FineTuned(saved.model(), list(map(int, folder.read_json(PIECES))))
        tuned.to(device, quickest_dtype(device)).eval()
        return cls(tuned, vocabulary, Pieces(saved.tokenizer()), saved)

    def write(
        self, prompts: Sequence[Prompt], settings: SearchSettings, seed: int
    ) -> list[list[Candidate]]:
        if not (prompts and settings.leaves_torch):
            return super().write(prompts, settings, seed)
        sources = [[token - 1 for token in self.source(prompt)] for prompt in prompts]
        found = self._runtime.search(sources, self._limits(prompts), settings)
        return [
            [Candidate(self.pieces.decode(h.tokens), h.likelihood) for h in own] for own in found
        ]

    @cached_property
    def _runtime(self) -> CTranslate2:
        assert self._saved, "only a model that has been saved can be converted"
        return CTranslate2(self._saved, self.network.pieces)

    def source(self, prompt: Prompt) -> list[int]:
        source, draft, loose = prompt
        texts = [LOOSE + source.text if loose else source.text]
        if draft != source.words:
            texts.append(source.restore(draft, self.vocabulary.spelling))
        return self.network.to_source([p for own in self.pieces.sources(texts) for p in own])

    def example(self, prompt: Prompt, target: Sentence) -> Example:
        # In the source's capitals, so that the model learns to keep them.
        text = prompt.source.recase(target)
        source = self.source(prompt)
        return Example(source, self.network.to_target(self.pieces.targets([text])[0], source))

    def texts(self, prompt: Prompt, outputs: Sequence[Sequence[int]]) -> list[str]:
        source = self.source(prompt)
        return [self.pieces.decode(self.network.to_pieces(tokens, source)) for tokens in outputs]

    def can_write(self, word: str) -> bool:
        return self.pieces.can_write(word)

    def _alternatives(self, examples: Sequence[Example]) -> list[float]:
        if not examples:
            return []
        numbers: dict[tuple[int, ...], int] = {}
        inputs = [numbers.setdefault(tuple(source), len(numbers)) for source, _ in examples]
        source, targets = pad(list(numbers)).to(device_of(self.network)), [t for _, t in examples]
        return forced_losses(self.network, source, source.new_tensor(inputs), targets)

    def _embedded(self, prompt: Prompt) -> tuple[list[int], Tensor]:
        source, network = self.source(prompt), self.network
        tokens = network.to_target(self.pieces.encode([prompt.source.text])[0], source)
        pieces = network.common.tolist() + [piece - 1 for piece in source]
        return tokens, network.model.get_input_embeddings().weight[pieces]

    def save(self, folder: ModelFolder) -> None:
        save_pretrained(self.network.model, self.pieces.tokenizer, folder.path / GENERATOR)
        folder.write_json(PIECES, self.network.pieces)

    def length(self, prompt: Prompt) -> int:
        source, draft, _ = prompt
        added = max(0, len(draft) - len(source.words))
        return len(self.pieces.encode([source.text])[0]) + added
