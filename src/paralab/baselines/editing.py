"""CGMH and UPSA, which edit a sentence a word at a time, and need no pairs."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.config import StageSettings, build_settings, require, require_at_least
from paralab.data.batching import map_by_length
from paralab.data.pairs import TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.inference.generator import WordParaphraser
from paralab.inference.selection import Candidate, Draw, ExpectedBleu
from paralab.inference.settings import DecodingSettings
from paralab.model_folder import ModelFolder
from paralab.models.devices import device_of
from paralab.models.pretrained import freeze_to
from paralab.models.recurrent import Lstm
from paralab.models.transformer import NetworkSettings, WordVectors
from paralab.models.vocabulary import BOS, EOS, PAD, SPECIALS, Example, WordVocabulary, pad
from paralab.text.sentence import Sentence
from paralab.text.words import Words, is_content
from paralab.training.module import ParaphraseModule, Vocabularies
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings
from paralab.training.trainer import fit

FORWARDS, BACKWARDS = range(2)


@dataclass
class EditingSettings(DecodingSettings):
    """How the trained model edits. Of the search's settings, none applies.

    Args:
        steps: Edits to try on each sentence.
        shortlist: The words that the language models offer for a gap.
        keyword_power: The power on the similarity of the keywords.
        temperature: UPSA's, at the first step. It falls to 0.
        max_bleu: CGMH's output is its first sentence with at most this BLEU against the input.
    """

    steps: int = 100
    shortlist: int = 10
    keyword_power: float = 8.0
    temperature: float = 0.03
    max_bleu: float = 0.55

    def __post_init__(self) -> None:
        require_at_least(0, self)
        require(1 <= self.shortlist <= 100, "shortlist must be from 1 to 100")


@dataclass
class Settings(BaselineSettings):
    """CGMH or UPSA, which learn only two language models, from unpaired sentences.

    Args:
        network: Their size. Of the layers, those of the decoder count.
        embeddings: A Hugging Face model whose word vectors are used, frozen. With null, they
            are learned.
        stage: Their training.
        decoding: How the trained model edits.
    """

    network: NetworkSettings = field(default_factory=NetworkSettings)
    embeddings: str | None = None
    stage: StageSettings = field(default_factory=StageSettings)
    decoding: EditingSettings = field(default_factory=EditingSettings)


class LanguageModels(nn.Module):
    """Two LSTMs over one set of word vectors: one reads forwards, one backwards."""

    def __init__(self, tokens: int, size: NetworkSettings) -> None:
        super().__init__()
        self.embedding, self.dropout = WordVectors(tokens, size.width), nn.Dropout(size.dropout)
        self.readers: Any = nn.ModuleList(
            Lstm(size.width, size.width, size.decoder_layers) for _ in range(2)
        )
        self.norm, self.word_bias = nn.LayerNorm(size.width), nn.Parameter(torch.zeros(tokens))

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The mean loss of each token of `source`, which is `target` backwards, and of `target`."""
        return (self.losses(source, BACKWARDS) + self.losses(target, FORWARDS)) / 2

    def losses(self, tokens: Tensor, direction: int = FORWARDS) -> Tensor:
        """[batch, length]; 0 at padding."""
        states, real = self._read(tokens[:, :-1], direction), tokens != PAD
        losses = F.cross_entropy(self._logits(states[real]), tokens[real], reduction="none")
        return losses.new_zeros(tokens.shape).masked_scatter(real, losses)

    def following(self, openings: Sequence[Sequence[int]], direction: int) -> Tensor:
        """Log-probabilities of the word after each opening: [batch, tokens]."""
        states = self._read(pad(openings).long().to(device_of(self)), direction)
        last = states[range(len(openings)), list(map(len, openings))]
        return self._logits(last).log_softmax(-1)

    def _read(self, tokens: Tensor, direction: int) -> Tensor:
        x = self.embedding.scaled(F.pad(tokens, (1, 0), value=BOS))
        states, _ = self.readers[direction].follow(self.dropout(x))
        return self.norm(self.dropout(states))

    def _logits(self, states: Tensor) -> Tensor:
        return F.linear(states, self.embedding.weight, self.word_bias).float()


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
        chains = [kind(v, settings, random.Random(f"{seed} {v.words}")) for [v] in starts]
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
        return [[words[i] for i in row] for row in best.tolist()]

    def _versions(self, aims: Sequence["Aim"], options: list[list[Words]]) -> list[list[Version]]:
        def measure(batch: list[Words]) -> list[float]:
            tokens = pad([[*self.vocabulary.encode(words, ()), EOS] for words in batch])
            return self.models.losses(tokens.to(device_of(self.models))).sum(1).tolist()

        distinct = sorted({words for offered in options for words in offered})
        loss = dict(zip(distinct, map_by_length(measure, distinct, SCORED_TOGETHER), strict=True))
        return [
            [
                Version(words, -loss[words], aim.keywords(words), aim.bleu(words))
                for words in offered
            ]
            for aim, offered in zip(aims, options, strict=True)
        ]


class Aim:
    """A source, as what its versions are measured against."""

    def __init__(self, source: Words, vocabulary: WordVocabulary, vectors: torch.Tensor) -> None:
        self._source, self._ids = ExpectedBleu([source]), vocabulary.ids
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


class Cgmh(Chain):
    """Metropolis-Hastings (Miao et al., 2019) on the LM's probability times keyword similarity."""

    def move(self, step: int, action: Action, empty: Version, filled: list[Version]) -> None:
        targets = list(map(self.log_target, filled))
        [drawn] = self.rng.choices(filled, _shares(targets))
        # A word is drawn in proportion to the target, so only the sum over words is left in the
        # acceptance ratio. Replacing is a Gibbs step, which is always accepted.
        odds = np.logaddexp.reduce(targets) - self.log_target(empty)
        log_ratio = {"replace": 0.0, "insert": odds, "delete": -odds}[action]
        if self.rng.random() < math.exp(min(0, log_ratio)):
            self.visited.append(empty if action == "delete" else drawn)

    def merit(self, version: Version) -> float:
        """The sooner the better, once it is far enough from the source."""
        return (version.bleu <= self.settings.max_bleu) / (1 + self.visited.index(version))


class Upsa(Chain):
    """Simulated annealing (Liu et al., 2020) on fluency, keyword similarity and novelty."""

    offers_source_words, weighs_deleted_words = True, False

    def merit(self, version: Version) -> float:
        return math.exp(self._per_word(version))

    def move(self, step: int, action: Action, empty: Version, filled: list[Version]) -> None:
        drawn = empty
        if action != "delete":
            [drawn] = self.rng.choices(filled, _shares(list(map(self._log_score, filled))))
        loss = self._per_word(self.current) - self._per_word(drawn)
        temperature = self.settings.temperature * (1 - step / self.settings.steps)
        if loss <= -temperature * math.log(1 - self.rng.random()):
            self.visited.append(drawn)

    def _log_score(self, version: Version) -> float:
        return self.log_target(version) + math.log((1.01 - version.bleu) / 1.01)

    def _per_word(self, version: Version) -> float:
        return self._log_score(version) / (len(version.words) + 1)


def _shares(logarithms: list[float]) -> list[float]:
    return [math.exp(value - max(logarithms)) for value in logarithms]


CHAINS: dict[str, type[Chain]] = {"cgmh": Cgmh, "upsa": Upsa}


@dataclass(repr=False, eq=False)
class EditingParaphraser(WordParaphraser):
    models: LanguageModels
    kind: type[Chain]
    decoding: EditingSettings = field(kw_only=True)

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        """Every version that a walk has met. The selection wants their fluency as a score."""
        sentences, editor = list(map(Sentence, texts)), Editor(self.models, self.vocabulary)
        chains = editor.walk([s.words for s in sentences], self.kind, self.decoding, seed)
        draws = []
        for sentence, chain in zip(sentences, chains, strict=True):
            candidates = [
                Candidate(
                    sentence.restore(version.words, self.vocabulary.spelling),
                    version.fluency if self.decoding.selection.enabled else chain.merit(version),
                )
                for version in {v.words: v for v in reversed(chain.visited)}.values()
            ]
            draws.append(Draw.of(candidates))
        return draws

    def write_to(self, folder: ModelFolder) -> None:
        super().write_to(folder)
        folder.write_weights(self.models)


class Editing(ParaphraseModule):
    """Trains the language models on one sentence of each cluster. `method` is cgmh or upsa."""

    def __init__(
        self,
        method: str = "upsa",
        embeddings: str | None = None,
        network: Mapping[str, Any] | None = None,
        decoding: Mapping[str, Any] | None = None,
        **options: float,
    ) -> None:
        super().__init__(**options)
        self.save_hyperparameters()
        self.method, self.embeddings = method, embeddings
        self.size = build_settings(NetworkSettings, network or {})
        self.decoding = build_settings(EditingSettings, decoding or {})

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        self.validation_pairs(data)  # any fault of theirs shows before training
        train, size = data.unpaired("train"), self.size
        return {"words": WordVocabulary.of(train, size.vocabulary, size.min_clusters).spellings}

    def build(self, vocabularies: Vocabularies) -> None:
        self.vocabulary = WordVocabulary(vocabularies["words"])
        self.network = LanguageModels(self.vocabulary.first_slot, self.size)
        if self.embeddings:
            freeze_to(self.network.embedding, self.embeddings, self.vocabulary)

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        texts = list(data.unpaired("train").texts.values())
        return [TextPair(text, text) for text in rng.sample(texts, len(texts))]

    def validation_pairs(self, data: ParaphraseDataModule) -> list[TextPair]:
        texts = list(data.unpaired("valid").texts.values())
        return [TextPair(text, text) for text in texts[: data.valid_items]]

    def encode(self, batch: TextBatch, rng: random.Random) -> list[Example]:
        """Each sentence backwards, and forwards."""
        rows = (self.vocabulary.encode(pair.source, ()) for pair in batch.pairs)
        return [Example([*tokens[::-1], EOS], [*tokens, EOS]) for tokens in rows]

    def paraphraser(self) -> EditingParaphraser:
        parts = self.vocabulary, self.size, self.network, CHAINS[self.method]
        return EditingParaphraser(*parts, decoding=self.decoding)

    def validation_paraphraser(self) -> None:
        """A hundred edits of each sentence would take longer than the training."""


def load(folder: ModelFolder) -> EditingParaphraser:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    models = folder.read_network(lambda: LanguageModels(words.first_slot, size))
    decoding = folder.read_decoding(EditingSettings)
    return EditingParaphraser(words, size, models, CHAINS[folder.method], decoding=decoding)


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    sections = asdict(settings.network), asdict(settings.decoding)
    module = Editing(run.method, settings.embeddings, *sections, **settings.stage.rates)
    fit(module, data, run, settings.stage, name="language_models")
    return finish(module.paraphraser(), data, run)
