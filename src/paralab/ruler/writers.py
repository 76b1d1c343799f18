"""The two kinds of generator, over words and over a pretrained model's pieces, made alike."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import torch

from paralab.data.corpus import Corpus
from paralab.data.datamodule import Example
from paralab.data.words import Sentence, Words
from paralab.decoding.candidates import Candidate
from paralab.decoding.ctranslate import CTranslate2
from paralab.decoding.forced import forced_losses
from paralab.decoding.search import search
from paralab.decoding.settings import SearchSettings
from paralab.errors import ParalabError
from paralab.nets.copy_transformer import CopyTransformer
from paralab.nets.devices import best_device, device_of, quickest_dtype
from paralab.nets.fine_tuned import FineTuned
from paralab.nets.pieces import Pieces
from paralab.nets.pretrained import Pretrained, save_pretrained
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import BOS, EOS, PAD, WordVocabulary, pad
from paralab.ruler.settings import GeneratorSettings
from paralab.training.model_folder import VOCABULARY, ModelFolder

GENERATOR, PIECES = "generator", "pieces.json"
LOOSE = "related: "
# What an output may have beyond the length of its source or its draft.
EXTRA_TOKENS = 12
SCORING_BATCH = 96


class Prompt(NamedTuple):
    """What a generator reads. Without a rule, the draft is the source's own words."""

    source: Sentence
    draft: Words
    loose: bool = False


class Writer(ABC):
    """A network, and the way between its tokens and text."""

    network: CopyTransformer | FineTuned
    vocabulary: WordVocabulary

    @staticmethod
    def load(folder: ModelFolder, size: NetworkSettings) -> "Writer":
        device = best_device()
        with folder.reading(VOCABULARY):
            vocabulary = WordVocabulary(folder.read_json(VOCABULARY))
        if (folder.path / PIECES).exists() or (folder.path / GENERATOR).exists():
            saved = Pretrained(str(folder.path / GENERATOR))
            with folder.reading(PIECES):
                tuned = FineTuned(saved.model(), list(map(int, folder.read_json(PIECES))))
            tuned.to(device, quickest_dtype(device)).eval()
            return PieceWriter(tuned, vocabulary, Pieces(saved.tokenizer()), saved)
        network = CopyTransformer(len(vocabulary), size)
        folder.read_weights(network)
        return WordWriter(network.to(device).eval(), vocabulary)

    def save(self, folder: ModelFolder) -> None:
        folder.write_json(VOCABULARY, list(self.vocabulary.spelling.values()))
        self._save_network(folder)

    def write(
        self, prompts: Sequence[Prompt], settings: SearchSettings, seed: int
    ) -> list[list[Candidate]]:
        if not prompts:
            return []
        sources = [self.source(prompt) for prompt in prompts]
        device = device_of(self.network)
        limits = torch.tensor(self._limits(prompts), device=device)
        generator = torch.Generator().manual_seed(seed)
        found = search(self.network, pad(sources).to(device), limits, settings, generator)
        return [
            list(
                map(Candidate, self.texts(p, [h.tokens for h in own]), [h.likelihood for h in own])
            )
            for p, own in zip(prompts, found, strict=True)
        ]

    def likelihoods(self, pairs: Sequence[tuple[Sentence, str]]) -> list[float]:
        """The probability per token of each text, given its source and no draft."""
        examples = {
            (s, t): self.example(Prompt(s, s.words), Sentence(t)) for s, t in dict.fromkeys(pairs)
        }
        losses = dict(zip(examples, self._alternatives(list(examples.values())), strict=True))
        return [math.exp(-losses[pair]) for pair in pairs]

    @torch.inference_mode()
    def losses(self, examples: Sequence[Example]) -> list[float]:
        """Each target's cross-entropy per token."""
        device = device_of(self.network)
        sizes = [(len(source) // 6, len(target)) for source, target in examples]
        order = sorted(range(len(examples)), key=sizes.__getitem__)
        losses = [0.0] * len(examples)
        for start in range(0, len(order), SCORING_BATCH):
            rows = order[start : start + SCORING_BATCH]
            sides = zip(*(examples[row] for row in rows), strict=True)
            source, target = (pad(side).to(device) for side in sides)
            means = self.network(source, target).sum(1) / (target > PAD).sum(1)
            for row, loss in zip(rows, means.tolist(), strict=True):
                losses[row] = loss
        return losses

    def _limits(self, prompts: Sequence[Prompt]) -> list[int]:
        return [self.length(prompt) + EXTRA_TOKENS for prompt in prompts]

    def _alternatives(self, examples: Sequence[Example]) -> list[float]:
        """As `losses`, where many examples have the same source."""
        return self.losses(examples)

    @abstractmethod
    def length(self, prompt: Prompt) -> int:
        """About as many tokens as an output will need."""

    @abstractmethod
    def _save_network(self, folder: ModelFolder) -> None: ...

    @abstractmethod
    def source(self, prompt: Prompt) -> list[int]: ...

    @abstractmethod
    def example(self, prompt: Prompt, target: Sentence) -> Example:
        """The source, and the target with its end token."""

    @abstractmethod
    def texts(self, prompt: Prompt, outputs: Sequence[Sequence[int]]) -> list[str]: ...

    @abstractmethod
    def can_write(self, word: str) -> bool: ...


class WordWriter(Writer):
    def __init__(self, network: CopyTransformer, vocabulary: WordVocabulary) -> None:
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

    def _save_network(self, folder: ModelFolder) -> None:
        folder.write_weights(self.network)

    def length(self, prompt: Prompt) -> int:
        return max(len(prompt.source.words), len(prompt.draft))

    def _rare(self, prompt: Prompt) -> list[str]:
        return self.vocabulary.rare_words(prompt.source.words + prompt.draft)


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

    def _save_network(self, folder: ModelFolder) -> None:
        save_pretrained(self.network.model, self.pieces.tokenizer, folder.path / GENERATOR)
        folder.write_json(PIECES, self.network.pieces)

    def length(self, prompt: Prompt) -> int:
        source, draft, _ = prompt
        added = max(0, len(draft) - len(source.words))
        return len(self.pieces.encode([source.text])[0]) + added
