"""SEPARATOR as a generator. A draft is its exemplar."""

import random
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import torch

from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import SEP, WordVocabulary
from paralab.separator.network import Separator
from paralab.separator.settings import SeparatorSettings
from paralab.training.model_folder import ModelFolder
from paralab.writers.words import WordWriter
from paralab.writers.writer import Prompt

SECTION = "separator"


class SeparatorWriter(WordWriter):
    network: Separator

    @staticmethod
    def is_in(folder: ModelFolder) -> bool:
        return SECTION in folder.settings

    @classmethod
    def load(cls, folder: ModelFolder, vocabulary: WordVocabulary, size: NetworkSettings) -> Self:
        settings = folder.read_settings(SECTION, SeparatorSettings)
        network = folder.read_network(lambda: Separator(len(vocabulary), size, settings))
        return cls(network, vocabulary)

    def save(self, folder: ModelFolder) -> None:
        # The vectors are among the weights, and their source may be a path.
        folder.settings[SECTION] = asdict(self.network.settings) | {"embeddings": None}
        super().save(folder)

    def source(self, prompt: Prompt) -> list[int]:
        source, draft, _ = prompt
        tokens = self.vocabulary.encode(source.words, self._rare(prompt))
        if draft == source.words:
            return tokens
        return [*tokens, SEP, *self.vocabulary.encode(draft, ())]

    def _input(self, prompts: Sequence[Prompt], generator: torch.Generator) -> Any:
        """Only a VAE samples its vector. A text's noise is the same in any batch."""
        tokens, noise = super()._input(prompts, generator), None
        if self.network.settings.bottleneck == "gaussian":
            rngs = (random.Random(f"{generator.initial_seed()} {p.source.text}") for p in prompts)
            rows = [[rng.gauss() for _ in range(self.network.width)] for rng in rngs]
            noise = torch.tensor(rows, device=tokens.device)
        return tokens, noise

    def _rare(self, prompt: Prompt) -> list[str]:
        return self.vocabulary.rare_words(prompt.source.words)
