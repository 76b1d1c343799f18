"""DNPG (Li et al., 2019): one Transformer rewords a sentence's template, and another its details.

A separator tells the two kinds of word apart, and an aggregator chooses which of them writes.
"""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.baselines.editing import Editing
from paralab.config import StageSettings, require
from paralab.data.pairs import TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.inference.generator import PlainGenerator
from paralab.inference.search import search
from paralab.inference.settings import SearchSettings
from paralab.models.copying import CopyGate, Rows, WordNetwork, shifted, surprise
from paralab.models.recurrent import Lstm
from paralab.models.transformer import (
    Attention,
    CopyTransformer,
    DecoderState,
    KeysValues,
    NetworkSettings,
    sinusoids,
)
from paralab.models.vocabulary import EOS, PAD, SLOTS, WordVocabulary, pad
from paralab.text.words import Words, is_content, split_words
from paralab.training.generator import GeneratorBaselineSettings, GeneratorModule
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit

WINDOW = 3  # words that the phrase level's self-attention sees
SAMPLES = SearchSettings("sample", 4)  # of each sentence, in adaptation

Reward = Callable[[Sequence[Words]], Sequence[float]]


@dataclass
class Settings(GeneratorBaselineSettings):
    """DNPG. With pairs_from, it is adapted to the sentences of --data in two more stages.

    Args:
        supervision: The weight of the weak labels, which teach the separator and the aggregator.
        language_models: The stage that learns the reward, which is a sentence's fluency.
        adaptation: The stage that tunes the separator and the aggregator by REINFORCE.
    """

    supervision: float = 1.0
    language_models: StageSettings = field(default_factory=lambda: StageSettings(200))
    adaptation: StageSettings = field(
        default_factory=lambda: StageSettings(50, 16, 2e-4, validations=1)
    )


class LocalAttention(Attention):
    """A word sees itself and its neighbours: one on each side, or in a decoder the two before."""

    def forward(
        self,
        x: Tensor,
        keys_values: KeysValues,
        visible: Tensor | None = None,
        causal: bool = False,
    ) -> Tensor:
        keys = torch.arange(keys_values.shape[3], device=x.device)
        behind = keys[-x.shape[1] :, None] - keys
        if visible is None:
            near = (behind >= 0) & (behind < WINDOW)
        else:
            near = ((behind.abs() <= WINDOW // 2) & visible[:, None]) | (behind == 0)
        return super().forward(x, keys_values, near.expand(len(x), -1, -1))


class Mixture(NamedTuple):
    logits: Tensor  # [rows, length]: the aggregator's, that the next word is a detail
    template: CopyGate
    detail: CopyGate

    def of(self, target: Tensor) -> Tensor:
        return self.template.of(target).lerp(self.detail.of(target), self.logits.sigmoid())

    def last(self) -> Tensor:
        return self.template.last().lerp(self.detail.last(), self.logits[:, -1:].sigmoid())


@dataclass
class State(Rows):
    logits: Tensor  # [rows, source length]: the separator's, that a word is a detail
    details: Tensor  # the same as 0 or 1
    written: Tensor  # [rows, 1]: template words so far
    sentence: DecoderState
    phrase: DecoderState
    aggregator: Tensor


class Decomposable(WordNetwork):
    content: Tensor  # whether a token is a content word

    def __init__(self, vocabulary: WordVocabulary, size: NetworkSettings, supervision: float):
        super().__init__()
        self.width, self.supervision, tokens = size.width, supervision, len(vocabulary)
        content = [i for word, i in vocabulary.ids.items() if is_content(word)]
        mask = torch.zeros(tokens, dtype=torch.bool)
        mask[content] = mask[-SLOTS:] = True
        self.register_buffer("content", mask, persistent=False)

        self.phrase = CopyTransformer(tokens, size)
        for layer in (*self.phrase.encoder.layers, *self.phrase.layers):
            layer.attention = LocalAttention(size)
        shallow = replace(size, encoder_layers=1, decoder_layers=1)  # templates are few
        self.sentence = CopyTransformer(tokens, shallow, copying=False)
        self.sentence.encoder.previous.requires_grad_(False)  # `_template` leaves these two out
        self.sentence.encoder.role.requires_grad_(False)
        self.placeholder = nn.Parameter(torch.randn(size.width))

        half = size.width // 2
        self.separator = Lstm(size.width, half, layers=2, both_ways=True)
        self.separator_head = nn.Linear(2 * half, 1)
        self.aggregator, self.aggregator_head = Lstm(3 * size.width, half), nn.Linear(half, 1)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """In training, the weak labels add their losses. They teach the level that they name too,
        since the mixture hardly teaches a word to the level that is behind on it."""
        state = self.encode(source)
        mixture, _ = self.predict(shifted(target), state)
        template, detail = mixture.template.of(target), mixture.detail.of(target)
        losses = surprise(template.lerp(detail, mixture.logits.sigmoid()), target)
        if not self.training:
            return losses
        mistakes = partial(F.binary_cross_entropy_with_logits, reduction="none")
        labels, real = self._labels(target, source), target != PAD
        separated = mistakes(state.logits, self._labels(source, target)) * (source != PAD)
        weak = mistakes(mixture.logits, labels) + surprise(template.lerp(detail, labels), target)
        weak = weak + separated.sum(1, keepdim=True) / real.sum(1, keepdim=True)
        return losses + self.supervision * weak * real

    def encode(self, source: Tensor) -> State:
        visible = source != PAD
        tags, _ = self.separator.read(self.phrase.encoder.embed(source), visible)
        logits = self.separator_head(tags)[..., 0].float()
        details = (logits > 0).float()
        if self.training:
            details = F.gumbel_softmax(F.pad(logits[..., None], (1, 0)), hard=True)[..., 1]
        none = logits.new_zeros(len(source), 1)
        memory = self.sentence.encoder.read(self._template(source, details, none), visible)
        levels = self.sentence.state(source, memory), self.phrase.encode(source)
        return State(logits, details, none, *levels, self.aggregator.blank(len(source)))

    def predict(self, tokens: Tensor, state: State) -> tuple[Mixture, State]:
        # A word that has been written is a detail if it is one in the source.
        same = tokens[..., None] == state.phrase.tokens[:, None]
        details = (same * state.details[:, None]).amax(2)
        x, vectors = self._template(tokens, details, state.written), self.sentence.encoder.embedding
        template, sentence = self.sentence.decode(x, state.sentence, vectors)
        detail, phrase = self.phrase.predict(tokens, state.phrase)

        both = torch.cat([template.states, detail.states, self.phrase.encoder.embed(tokens)], -1)
        choices, aggregator = self.aggregator.follow(both, state.aggregator)
        mixture = Mixture(self.aggregator_head(choices)[..., 0].float(), template, detail)
        written = state.written + (1 - details).sum(1, keepdim=True)
        return mixture, State(state.logits, state.details, written, sentence, phrase, aggregator)

    def _template(self, tokens: Tensor, details: Tensor, before: Tensor) -> Tensor:
        """What the sentence level reads: every detail looks alike, and takes up no position."""
        x = self.sentence.encoder.embed(tokens).lerp(self.placeholder, details[..., None])
        return x + sinusoids(before + (1 - details).cumsum(1), self.width)

    def _labels(self, tokens: Tensor, other: Tensor) -> Tensor:
        """A detail is a content word that the other side has too, or that the vocabulary lacks."""
        shared = (tokens[:, :, None] == other[:, None]).any(2)
        return (self.content[tokens] & (shared | (tokens >= len(self.content) - SLOTS))).float()


class Dnpg(GeneratorModule):
    """Learns from pairs, and after `adapt` from the DataModule's unpaired sentences too.

    Args:
        supervision: The weight of the weak labels.
        options: Those of a GeneratorModule.
    """

    method = "dnpg"

    def __init__(self, supervision: float = 1.0, **options: Any) -> None:
        super().__init__(**options)
        require(supervision >= 0, "supervision must be at least 0")
        self.supervision = supervision
        self.reward: Reward | None = None

    def build_generator(self, vocabulary: WordVocabulary) -> PlainGenerator:
        return PlainGenerator(Decomposable(vocabulary, self.size, self.supervision), vocabulary)

    def adapt(self, reward: Reward, learning_rate: float = 2e-4, weight_decay: float = 0.0) -> None:
        """From now on only the separator and the aggregator learn, and they seek `reward` too."""
        self.require_built()
        self.reward, self.learning_rate, self.weight_decay = reward, learning_rate, weight_decay
        for name, weights in self.network.named_parameters():
            weights.requires_grad_(name.startswith(("separator", "aggregator")))

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        pairs = data.training_pairs(rng)
        return data.with_sentences(pairs, rng) if self.reward else pairs

    def training_step(self, batch: TextBatch, index: int) -> dict[str, Any]:
        """The pairs' loss stays, or the most fluent output would be one that ignores its input."""
        step = super().training_step(batch, index)
        if self.reward:
            step["loss"] = step["loss"] + self._reinforce(batch.sentences, self.reward)
        return step

    def _reinforce(self, texts: Sequence[str], reward: Reward) -> Tensor | float:
        """Each sample's baseline is the mean reward of its sentence's samples."""
        sentences, words = list(map(split_words, texts)), self.vocabulary
        source = pad(list(map(words.encode_alone, sentences))).to(self.device)
        state = self.network.encode(source)  # once, so that the loss has the samples' own tags
        found = search(self.network, state, 2 * (source != PAD).sum(1), SAMPLES)
        drawn = [(row, sample.tokens) for row, samples in enumerate(found) for sample in samples]
        if not drawn:
            return 0.0
        outputs = [words.decode(tokens, words.rare_words(sentences[row])) for row, tokens in drawn]
        rewards = torch.tensor(reward(outputs), device=self.device)
        rows = source.new_tensor([row for row, _ in drawn])
        siblings = (rows[:, None] == rows).float()
        advantages = rewards - (siblings * rewards).sum(1) / siblings.sum(1)
        self.log("train/reward", rewards.mean(), prog_bar=True)

        target = pad([[*tokens, EOS] for _, tokens in drawn]).to(self.device)
        losses = self.network.losses(state.select(rows), target)
        return (advantages * losses.sum(1)).mean()


class Fluency:
    """SLOR: how much likelier a sentence's words are in their places than anywhere, per word.

    Probability alone would pay for rare words, which to a language model are one common word.
    """

    def __init__(self, models: Editing, sentences: Iterable[Words]) -> None:
        self.models = models
        tokens = torch.tensor([token for words in sentences for token in self._tokens(words)])
        counts = tokens.bincount(minlength=models.vocabulary.first_slot) + 1
        self.unigrams = (counts / counts.sum()).log()

    @torch.no_grad()
    def __call__(self, sentences: Sequence[Words]) -> list[float]:
        tokens = pad(list(map(self._tokens, sentences)))
        losses, real = (
            self.models.network.losses(tokens.to(self.models.device)).cpu(),
            tokens != PAD,
        )
        return (-((losses + self.unigrams[tokens]) * real).sum(1) / real.sum(1)).tolist()

    def _tokens(self, words: Words) -> list[int]:
        return [*self.models.vocabulary.encode(words, ()), EOS]


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = Dnpg(settings.supervision, **settings.arguments)
    if data.pairs_from:  # first, so that any fault of the sentences shows at once
        models = Editing(network=asdict(settings.network), **settings.language_models.rates)
        fit(models, data, run, settings.language_models, name="language_models")
    fit(module, data, run, settings.stage)
    if data.pairs_from:
        module.adapt(Fluency(models, data.unpaired().texts), **settings.adaptation.rates)
        fit(module, data, run, settings.adaptation, name="adaptation")
    return finish(module.paraphraser(), data, run)


load = Dnpg.load
