"""The edits that CGMH and UPSA share: replace, insert or delete a word, in many sentences."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F

from paralab.baselines.settings import EditingSettings
from paralab.data.stopwords import is_content
from paralab.data.words import Words
from paralab.decoding.consensus import Consensus
from paralab.nets.devices import device_of
from paralab.nets.language_models import BACKWARDS, FORWARDS, LanguageModels
from paralab.nets.vocabulary import EOS, SPECIALS, WordVocabulary, pad

Action = Literal["replace", "insert", "delete"]

SCORED_TOGETHER = 128
LEAST_SIMILARITY = 0.01
FEWEST_WORDS = 2


class Version(NamedTuple):
    """A sentence, and what the objectives are made of."""

    words: Words
    log_probability: float
    keywords: float  # how near its words come to the source's least matched keyword, from 0 to 1
    bleu: float  # against the source, from 0 to 1

    @property
    def fluency(self) -> float:
        """The probability per word."""
        return math.exp(self.log_probability / (len(self.words) + 1))


class Chain(ABC):
    """One sentence's walk. A method says which versions it moves to, and which it gives."""

    offers_source_words, weighs_deleted_words = False, True

    def __init__(self, start: Version, settings: EditingSettings, rng: random.Random) -> None:
        self.source, self.visited, self.settings, self.rng = start.words, [start], settings, rng

    @property
    def current(self) -> Version:
        return self.visited[-1]

    def log_target(self, version: Version) -> float:
        return version.log_probability + self.settings.keyword_power * math.log(version.keywords)

    @abstractmethod
    def move(self, step: int, action: Action, empty: Version, filled: list[Version]) -> None:
        """`empty` has a gap closed, and `filled` has each shortlisted word in it."""

    @abstractmethod
    def merit(self, version: Version) -> float:
        """From 0 to 1. The output is the version with the most."""


class Gap(NamedTuple):
    action: Action
    left: Words
    old: Words  # the word that stands there, if any
    right: Words


class Editor:
    def __init__(self, models: LanguageModels, vocabulary: WordVocabulary) -> None:
        self.models, self.vocabulary = models, vocabulary
        self._vectors = F.normalize(models.embedding.weight.detach(), dim=1).cpu()

    @torch.inference_mode()
    def walk(
        self, sources: Sequence[Words], kind: type[Chain], settings: EditingSettings, seed: int
    ) -> list[Chain]:
        aims = [Aim(source, self.vocabulary, self._vectors) for source in sources]
        starts = self._versions(aims, [[source] for source in sources])
        # A generator each, so that a sentence's walk is the same in any batch.
        chains = [kind(own, settings, random.Random(f"{seed} {own.words}")) for [own] in starts]
        for step in range(settings.steps):
            gaps = list(map(choose_gap, chains))
            options = list(map(self._options, chains, gaps, self._shortlists(gaps, settings)))
            versions = self._versions(aims, options)
            for chain, gap, (empty, *rest) in zip(chains, gaps, versions, strict=True):
                chain.move(step, gap.action, empty, rest)
        return chains

    def _options(self, chain: Chain, gap: Gap, shortlist: list[str]) -> list[Words]:
        """The sentence with its gap closed, and then with each word in it."""
        closed, words = gap.left + gap.right, [*shortlist, *gap.old]
        if gap.action == "delete" and not chain.weighs_deleted_words:
            return [closed]
        if chain.offers_source_words:
            # To the language models all rare words are one common word, so they would be repeated.
            words += (w for w in chain.source if w in self.vocabulary or w not in closed)
        return [closed, *((*gap.left, word, *gap.right) for word in dict.fromkeys(words))]

    def _shortlists(self, gaps: Sequence[Gap], settings: EditingSettings) -> list[list[str]]:
        """The words that best follow the left side and precede the right."""
        encode, words = self.vocabulary.encode, self.vocabulary.words
        fits = self.models.following([encode(gap.left, ()) for gap in gaps], FORWARDS)
        fits += self.models.following([encode(gap.right[::-1], ()) for gap in gaps], BACKWARDS)
        best = fits[:, SPECIALS:].topk(min(settings.shortlist, len(words))).indices
        return [[words[i] for i in own] for own in best.tolist()]

    def _versions(self, aims: Sequence["Aim"], options: list[list[Words]]) -> list[list[Version]]:
        ordered = sorted({words for own in options for words in own}, key=lambda w: (len(w), w))
        losses: dict[Words, float] = {}
        for start in range(0, len(ordered), SCORED_TOGETHER):
            batch = ordered[start : start + SCORED_TOGETHER]
            tokens = pad([[*self.vocabulary.encode(words, ()), EOS] for words in batch])
            totals = self.models.losses(tokens.to(device_of(self.models))).sum(1)
            losses.update(zip(batch, totals.tolist(), strict=True))
        return [
            [Version(words, -losses[words], aim.keywords(words), aim.bleu(words)) for words in own]
            for aim, own in zip(aims, options, strict=True)
        ]


class Aim:
    """A source, as what its versions are measured against."""

    def __init__(self, source: Words, vocabulary: WordVocabulary, vectors: torch.Tensor) -> None:
        self._source, self._ids = Consensus([source]), vocabulary.ids
        keywords = set(filter(is_content, source))
        self._cosines = {
            word: (vectors @ vectors[self._ids[word]]).tolist() if word in self._ids else None
            for word in keywords
        }

    def bleu(self, words: Words) -> float:
        return self._source.bleu(words) if words else 0.0

    def keywords(self, words: Words) -> float:
        """A word outside the vocabulary is like no other."""
        least = 1.0
        for keyword, cosines in self._cosines.items():
            if keyword not in words:
                near = (cosines[self._ids[w]] for w in words if cosines and w in self._ids)
                least = min(least, max([LEAST_SIMILARITY, *near]))
        return least


def choose_gap(chain: Chain) -> Gap:
    words = chain.current.words
    actions: list[Action] = ["replace", "insert", "delete"]
    action = chain.rng.choice(actions)
    if action == "delete" and len(words) <= FEWEST_WORDS:
        action = "replace"  # and not another draw, which would make inserting likelier
    taken = action != "insert"
    at = chain.rng.randrange(len(words) + 1 - taken)
    return Gap(action, words[:at], words[at : at + taken], words[at + taken :])
