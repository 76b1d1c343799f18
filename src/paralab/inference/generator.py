"""Generators: a network with the way between its tokens and text, and the paraphraser over one."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from paralab.data.batching import map_by_length
from paralab.inference.paraphraser import (
    Drawing,
    Paraphraser,
    refuse_by_length,
    refuse_unknown_words,
)
from paralab.inference.search import Dips, search
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import GeneratorDecodingSettings, SearchSettings
from paralab.model_folder import ModelFolder
from paralab.models.devices import device_of
from paralab.models.separator import Separator, SeparatorSettings
from paralab.models.transformer import NetworkSettings
from paralab.models.vocabulary import BOS, EOS, PAD, SEP, Example, WordVocabulary, pad
from paralab.text.language import is_foreign
from paralab.text.sentence import Sentence
from paralab.text.words import Words, split_words

# What an output may have beyond the length of its source or its draft.
EXTRA_TOKENS = 12
COMMONEST = 100  # words of a vocabulary, which show its language
MAX_TOKENS = 240  # with a draft, that fits the 512 positions of the smaller pretrained models
ROWS_SCORED_TOGETHER, LENGTH_SPREAD = 64, 1.2


class Prompt(NamedTuple):
    """What a generator reads. Without a rule, the draft is the source's own words."""

    source: Sentence
    draft: Words
    loose: bool = False

    @classmethod
    def plain(cls, source: Sentence) -> Self:
        return cls(source, source.words)


class TextGenerator(ABC):
    """A network, and the way between its tokens and text."""

    network: Any  # an nn.Module that gives each target token's loss, and a Stepper

    def draw(
        self, texts: Sequence[str], settings: GeneratorDecodingSettings, n: int, seed: int
    ) -> list[Draw]:
        """A search from each of a text's `prompts`."""
        offered = self.prompts(list(map(Sentence, texts)), settings)
        prompts = [prompt for own in offered for prompt in own]

        def candidates(how: SearchSettings) -> list[list[Candidate]]:
            found = dict(zip(prompts, self.write(prompts, how, seed), strict=True))
            return [
                [c._replace(score=c.score * weight) for p, weight in own.items() for c in found[p]]
                for own in offered
            ]

        draws = list(map(Draw.of, candidates(settings.search.widened(n))))
        if settings.beam:
            beam = replace(settings.search, strategy="beam", width=settings.beam)
            for draw, likely in zip(draws, candidates(beam), strict=True):
                draw.candidates.extend(likely)
        return draws

    def first_draws(self, settings: GeneratorDecodingSettings, n: int) -> list[Drawing]:
        """That of `first_beam`, if there is one."""
        if not (narrow := settings.narrowed(n)):
            return []
        return [lambda texts, n, seed: self.draw(texts, narrow, n, seed)]

    def prompts(self, sentences: Sequence[Sentence], settings: Any) -> list[dict[Prompt, float]]:
        """What to read for each sentence, with a factor on the scores of what that gives."""
        return [{Prompt.plain(sentence): 1.0} for sentence in sentences]

    def too_long(self, text: str) -> str | None:
        tokens = self.length(Prompt.plain(Sentence(text)))
        too_many = f"it has {tokens} word pieces, and this model takes at most {MAX_TOKENS}"
        return too_many if tokens > MAX_TOKENS else None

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
        candidates = []
        for prompt, hypotheses in zip(prompts, found, strict=True):
            texts = self.texts(prompt, [h.tokens for h in hypotheses])
            candidates.append(list(map(Candidate, texts, (h.likelihood for h in hypotheses))))
        return candidates

    def likelihoods(
        self, pairs: Sequence[tuple[Sentence, str]], settings: SearchSettings | None = None
    ) -> list[float]:
        """Each text's probability per token, given its source, in the runtime of that search."""
        examples = {
            (s, t): self.example(Prompt.plain(s), Sentence(t)) for s, t in dict.fromkeys(pairs)
        }
        losses = dict(zip(examples, self._alternatives(list(examples.values())), strict=True))
        return [math.exp(-losses[pair]) for pair in pairs]

    def losses(self, examples: Sequence[Example]) -> list[float]:
        """Each target's cross-entropy per token."""

        @torch.inference_mode()
        def measure(batch: list[Example]) -> list[float]:
            source, target = (pad(side).to(device) for side in zip(*batch, strict=True))
            return (self.network(source, target).sum(1) / (target > PAD).sum(1)).tolist()

        def length(example: Example) -> int:
            return len(example.source) + len(example.target)

        device = device_of(self.network)
        return map_by_length(measure, examples, ROWS_SCORED_TOGETHER, length, LENGTH_SPREAD)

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


class WordGenerator(TextGenerator):
    """Reads the source, [SEP], and the draft."""

    def __init__(self, network: Any, vocabulary: WordVocabulary) -> None:
        self.network, self.vocabulary = network, vocabulary

    def source(self, prompt: Prompt) -> list[int]:
        pair = self.vocabulary.encode_pair(
            prompt.source.words, prompt.draft, self.rare_words(prompt)
        )
        return [BOS, *pair] if prompt.loose else pair

    def example(self, prompt: Prompt, target: Sentence) -> Example:
        tokens = self.vocabulary.encode(target.words, self.rare_words(prompt))
        return Example(self.source(prompt), [*tokens, EOS])

    def texts(self, prompt: Prompt, outputs: Sequence[Sequence[int]]) -> list[str]:
        rare, spelling = self.rare_words(prompt), self.vocabulary.spelling
        return [prompt.source.restore(self.vocabulary.decode(o, rare), spelling) for o in outputs]

    def can_write(self, word: str) -> bool:
        return True

    def _embedded(self, prompt: Prompt) -> tuple[list[int], Tensor]:
        tokens = self.vocabulary.encode(prompt.source.words, self.rare_words(prompt))
        # DiPS needs a vector for every token, and a network may have several such tables.
        tables = (part for part in self.network.modules() if isinstance(part, nn.Embedding))
        return tokens, next(t.weight for t in tables if t.num_embeddings == len(self.vocabulary))

    def save(self, folder: ModelFolder) -> None:
        folder.write_weights(self.network)

    def length(self, prompt: Prompt) -> int:
        return max(len(prompt.source.words), len(prompt.draft))

    def rare_words(self, prompt: Prompt) -> list[str]:
        """What the slots stand for."""
        return self.vocabulary.rare_words(prompt.source.words + prompt.draft)


class PlainGenerator(WordGenerator):
    """Reads the source alone."""

    def source(self, prompt: Prompt) -> list[int]:
        return [*self.vocabulary.encode(prompt.source.words, self.rare_words(prompt)), EOS]


SECTION = "separator"


class ExemplarGenerator(WordGenerator):
    """SEPARATOR. A draft is its exemplar."""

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
        tokens = self.vocabulary.encode(source.words, self.rare_words(prompt))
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

    def rare_words(self, prompt: Prompt) -> list[str]:
        return self.vocabulary.rare_words(prompt.source.words)


@dataclass(repr=False, eq=False)
class WordParaphraser(Paraphraser):
    """A paraphraser that knows the words of its training corpus."""

    vocabulary: WordVocabulary
    size: NetworkSettings

    def write_to(self, folder: ModelFolder) -> None:
        folder.settings["network"] = asdict(self.size)
        folder.write_vocabulary(self.vocabulary)

    def refusal(self, text: str) -> str | None:
        knows = self.vocabulary.__contains__
        return self._too_long(text) or refuse_unknown_words(split_words(text), knows)

    def _too_long(self, text: str) -> str | None:
        return refuse_by_length(split_words(text), self.size.max_words)

    @cached_property
    def _is_english(self) -> bool:
        return not is_foreign(" ".join(self.vocabulary.words[:COMMONEST]))

    def _is_ordinary(self, word: str) -> bool:
        return self.vocabulary.spelling.get(word, "").islower()

    def _rarity(self, word: str) -> float:
        return self.vocabulary.rarity(word)


@dataclass(repr=False, eq=False)
class GeneratorParaphraser(WordParaphraser):
    """Draws its candidates from one generator."""

    generator: TextGenerator
    architecture: Mapping[str, Any] = field(default_factory=dict, kw_only=True)  # for `load`
    decoding: GeneratorDecodingSettings = field(kw_only=True)

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        return self.generator.draw(texts, self.decoding, n, seed)

    def _cheaper(self, n: int) -> list[Drawing]:
        return self.generator.first_draws(self.decoding, n)

    def _too_long(self, text: str) -> str | None:
        return super()._too_long(text) or self.generator.too_long(text)

    def _can_write(self, word: str) -> bool:
        return self.generator.can_write(word)

    def write_to(self, folder: ModelFolder) -> None:
        super().write_to(folder)
        folder.settings.update(self.architecture)
        self.generator.save(folder)
