"""What every generator does, whatever its network and its tokens."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from paralab.data.datamodule import Example
from paralab.data.sentence import Sentence
from paralab.data.words import Words
from paralab.decoding.candidates import Candidate
from paralab.decoding.dips import Dips
from paralab.decoding.search import search
from paralab.decoding.settings import SearchSettings
from paralab.nets.devices import device_of
from paralab.nets.vocabulary import PAD, WordVocabulary, pad
from paralab.training.model_folder import ModelFolder

# What an output may have beyond the length of its source or its draft.
EXTRA_TOKENS = 12
# A batch to score ends at its most rows, or past its fewest once they have grown this much longer.
FEWEST_ROWS, MOST_ROWS, GROWTH = 12, 64, 1.2


class Prompt(NamedTuple):
    """What a generator reads. Without a rule, the draft is the source's own words."""

    source: Sentence
    draft: Words
    loose: bool = False

    @classmethod
    def plain(cls, source: Sentence) -> Self:
        return cls(source, source.words)


class Writer(ABC):
    """A network, and the way between its tokens and text."""

    network: Any  # an nn.Module that gives each target token's loss, and a Stepper
    vocabulary: WordVocabulary

    def write(
        self, prompts: Sequence[Prompt], settings: SearchSettings, seed: int
    ) -> list[list[Candidate]]:
        if not prompts:
            return []
        limits = torch.tensor(self._limits(prompts), device=device_of(self.network))
        generator = torch.Generator().manual_seed(seed)
        source = self._input(prompts, generator)
        dips = [Dips(*self._embedded(p)) for p in prompts] if settings.strategy == "dips" else None
        found = search(self.network, source, limits, settings, generator, dips)
        return [
            list(
                map(Candidate, self.texts(p, [h.tokens for h in own]), [h.likelihood for h in own])
            )
            for p, own in zip(prompts, found, strict=True)
        ]

    def likelihoods(self, pairs: Sequence[tuple[Sentence, str]]) -> list[float]:
        """The probability per token of each text, given its source and no draft."""
        examples = {
            (s, t): self.example(Prompt.plain(s), Sentence(t)) for s, t in dict.fromkeys(pairs)
        }
        losses = dict(zip(examples, self._alternatives(list(examples.values())), strict=True))
        return [math.exp(-losses[pair]) for pair in pairs]

    @torch.inference_mode()
    def losses(self, examples: Sequence[Example]) -> list[float]:
        """Each target's cross-entropy per token."""
        device = device_of(self.network)
        losses = [0.0] * len(examples)
        for rows in _alike([len(source) + len(target) for source, target in examples]):
            sides = zip(*(examples[row] for row in rows), strict=True)
            source, target = (pad(side).to(device) for side in sides)
            means = self.network(source, target).sum(1) / (target > PAD).sum(1)
            for row, loss in zip(rows, means.tolist(), strict=True):
                losses[row] = loss
        return losses

    def _input(self, prompts: Sequence[Prompt], generator: torch.Generator) -> Any:
        """What the network's `encode` takes."""
        return pad([self.source(prompt) for prompt in prompts]).to(device_of(self.network))

    def _limits(self, prompts: Sequence[Prompt]) -> list[int]:
        return [self.length(prompt) + EXTRA_TOKENS for prompt in prompts]

    def _alternatives(self, examples: Sequence[Example]) -> list[float]:
        """As `losses`, where many examples have the same source."""
        return self.losses(examples)

    @abstractmethod
    def length(self, prompt: Prompt) -> int:
        """About as many tokens as an output will need."""

    @abstractmethod
    def _embedded(self, prompt: Prompt) -> tuple[list[int], Tensor]:
        """The source as an output's tokens, and a vector for every token."""

    @abstractmethod
    def save(self, folder: ModelFolder) -> None: ...

    @abstractmethod
    def source(self, prompt: Prompt) -> list[int]: ...

    @abstractmethod
    def example(self, prompt: Prompt, target: Sentence) -> Example:
        """The source, and the target with its end token."""

    @abstractmethod
    def texts(self, prompt: Prompt, outputs: Sequence[Sequence[int]]) -> list[str]: ...

    @abstractmethod
    def can_write(self, word: str) -> bool: ...


def _alike(lengths: Sequence[int]) -> list[list[int]]:
    """The rows' numbers, in batches that need little padding."""
    batches: list[list[int]] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        last = batches[-1] if batches else []
        grown = len(last) >= FEWEST_ROWS and lengths[row] > GROWTH * lengths[last[0]]
        if grown or len(last) in (0, MOST_ROWS):
            batches.append([])
        batches[-1].append(row)
    return batches
