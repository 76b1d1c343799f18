"""SOW/REAP (Goyal and Durrett, 2020): SOW proposes an order of the source's words, and REAP writes
a paraphrase in that order."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations, groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from paralab.config import require
from paralab.data.pairs import Pair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.inference.generator import PlainGenerator, Prompt
from paralab.inference.settings import GeneratorDecodingSettings, Preset, SearchSettings
from paralab.models.transformer import CopyTransformer, DecoderState, NetworkSettings, sinusoids
from paralab.models.vocabulary import EOS, PAD, WordVocabulary
from paralab.text.english import lemma
from paralab.text.sentence import Sentence
from paralab.text.words import Words, is_content, shared_spans
from paralab.training.generator import GeneratorBaselineSettings, GeneratorModule
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit

X, Y = "xphrase", "yphrase"  # stand for two phrases; as unknown words, they take slots
MOST_PHRASES = 6  # of a sentence, the longest, that SOW tries to swap
SOW_SEARCH = SearchSettings("beam", 2)


@dataclass
class OrderSettings(GeneratorDecodingSettings):
    """How the trained model writes. REAP searches once for each order.

    Args:
        orders: How many of SOW's orders it takes.
        own_order: Take the input's order too. Under paper, only an input with no other does.
    """

    search: SearchSettings = field(default_factory=SearchSettings)
    beam: int = 0
    orders: int = 3
    own_order: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.orders <= 10, "orders must be from 0 to 10")

    def departures(self, preset: Preset) -> dict[str, Any]:
        return super().departures(preset) | ({"own_order": False} if preset == "paper" else {})


@dataclass
class Settings(GeneratorBaselineSettings):
    """SOW/REAP. Its two networks have the same size, and learn in one stage."""

    decoding: OrderSettings = field(default_factory=OrderSettings)


def order_of(source: Words, target: Words) -> list[int]:
    """The source's positions, as the target orders them. A word that it lacks follows the last."""
    places = {
        span.source + i: span.target + i
        for span in shared_spans(tuple(map(lemma, source)), list(map(lemma, target)))
        for i in range(span.length)
    }
    for i in range(len(source)):
        places.setdefault(i, places.get(i - 1, -1))
    return sorted(places, key=lambda i: (places[i], i))


def phrases(words: Words) -> list[range]:
    """With no parser, they are the runs of content words."""
    groups = groupby(range(len(words)), lambda i: is_content(words[i]))
    return [range(run[0], run[-1] + 1) for run in (list(own) for content, own in groups if content)]


class Abstraction(NamedTuple):
    """A sentence with two of its phrases as X and Y."""

    words: Words
    parts: list[Sequence[int]]  # the sentence's positions that each word stands for

    @classmethod
    def of(cls, words: Words, x: range, y: range) -> "Abstraction":
        names = {x.start: (X, x), y.start: (Y, y)}
        kept = (i for i in range(len(words)) if i in names or not (i in x or i in y))
        items = [names.get(i, (words[i], [i])) for i in kept]
        return cls(tuple(word for word, _ in items), [part for _, part in items])

    @property
    def sentence(self) -> Sentence:
        return Sentence(Sentence("").render(self.words))

    def prompt(self, flipped: bool) -> Prompt:
        return Prompt(self.sentence, (Y, X) if flipped else (X, Y))


def abstracted(pair: Pair, rng: random.Random) -> tuple[Prompt, Sentence] | None:
    """What SOW learns of a pair that shares two phrases. Flips are rare, so they come first."""
    shared = [
        [range(at + run.start, at + run.stop) for at in (span.source, span.target)]
        for span in sorted(shared_spans(pair.source, pair.target))
        for run in phrases(pair.source[span.source : span.source + span.length])
    ]
    if not (choices := list(combinations(shared, 2))):
        return None
    flips = [(x, y) for x, y in choices if x[1].start > y[1].start]
    x, y = rng.choice(flips or choices)
    source, target = (Abstraction.of(*side) for side in zip(pair[:2], x, y, strict=True))
    return source.prompt(bool(flips)), target.sentence


class Ordered(CopyTransformer):
    """A row of a source has each token, and after it the token's place in the target, from 1."""

    def __init__(self, tokens: int, size: NetworkSettings) -> None:
        super().__init__(tokens, size)
        self.order = nn.Linear(size.width, size.width, bias=False)
        nn.init.eye_(self.order.weight)

    def encode(self, source: Tensor) -> DecoderState:
        tokens, places = source[:, ::2], source[:, 1::2]
        return self.state(tokens, self.encoder(tokens) + self.order(sinusoids(places, self.width)))


class OrderedGenerator(PlainGenerator):
    """A draft is some or all of the source's words, in the order that they are to have."""

    def source(self, prompt: Prompt) -> list[int]:
        places: dict[str, list[int]] = {}
        for place, word in enumerate(prompt.draft, start=1):
            places.setdefault(word, []).append(place)
        order = [(places.get(word) or [0]).pop(0) for word in prompt.source.words]
        return [*chain(*zip(super().source(prompt), [*order, len(prompt.draft) + 1], strict=True))]


class Reap(Ordered):
    """It holds SOW's network, so that one folder and one checkpoint have both."""

    def __init__(self, tokens: int, size: NetworkSettings) -> None:
        super().__init__(tokens, size)
        self.sow = Ordered(tokens, size)


class Reorderer(OrderedGenerator):
    def __init__(self, network: Reap, vocabulary: WordVocabulary) -> None:
        super().__init__(network, vocabulary)
        self.sow = OrderedGenerator(network.sow, vocabulary)

    def orders(self, sentences: Sequence[Words]) -> list[dict[Words, float]]:
        """Each sentence's words in other orders, with SOW's probability per token, best first."""
        tried = [
            (row, Abstraction.of(words, *two))
            for row, words in enumerate(sentences)
            for two in combinations(self._movable(words), 2)
        ]
        written = self.sow.write([own.prompt(flipped=True) for _, own in tried], SOW_SEARCH, 0)
        found = [(c, *own) for own, outputs in zip(tried, written, strict=True) for c in outputs]
        orders: list[dict[Words, float]] = [{} for _ in sentences]
        for candidate, row, abstraction in sorted(found, key=lambda item: -item[0].score):
            output = Sentence(candidate.text).words
            if [word for word in output if word in (X, Y)] == [Y, X]:
                parts = (abstraction.parts[i] for i in order_of(abstraction.words, output))
                order = tuple(sentences[row][i] for i in chain(*parts))
                orders[row].setdefault(order, candidate.score)
        return orders

    def prompts(
        self, sentences: Sequence[Sentence], settings: OrderSettings
    ) -> list[dict[Prompt, float]]:
        if not settings.orders:
            return super().prompts(sentences, settings)
        offered, found = [], self.orders([sentence.words for sentence in sentences])
        for sentence, orders in zip(sentences, found, strict=True):
            best = {Prompt(sentence, own): orders[own] for own in [*orders][: settings.orders]}
            if settings.own_order or not best:
                best[Prompt.plain(sentence)] = 1.0
            offered.append(best)
        return offered

    def _movable(self, words: Words) -> list[range]:
        return sorted(sorted(phrases(words), key=len)[-MOST_PHRASES:], key=min)


class SowReap(GeneratorModule):
    """REAP is told each target's order in validation too: the better it follows one, the worse
    its loss would be under any other. Its outputs there are in SOW's orders."""

    method, decoding_settings = "sowreap", OrderSettings
    generator: Reorderer

    def build_generator(self, vocabulary: WordVocabulary) -> Reorderer:
        return Reorderer(Reap(len(vocabulary), self.size), vocabulary)

    def prompt(self, source: Sentence, target: Sentence, pair: Pair, rng: random.Random) -> Prompt:
        return Prompt(source, tuple(source.words[i] for i in order_of(pair.source, pair.target)))

    def encode(self, batch: TextBatch, rng: random.Random | None = None) -> list[Any]:
        """REAP's source and target, and then SOW's, which may be blank."""
        phrased = map(abstracted, batch.pairs, map(random.Random, batch.seeds))
        more = (self.generator.sow.example(*own) if own else ([EOS, 1], [PAD]) for own in phrased)
        return [(*reap, *sow) for reap, sow in zip(super().encode(batch), more, strict=True)]

    def forward(self, source: Tensor, target: Tensor, *more: Tensor) -> Tensor:
        # With one row at least, since DDP wants a gradient for every weight.
        rows = (more[1][:, 0] != PAD) | (torch.arange(len(source), device=source.device) == 0)
        abstract, reordered = (side[rows] for side in more)
        sow = self.network.sow(abstract, reordered).sum() / self.weight(reordered).clamp(min=1)
        return super().forward(source, target) + sow


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    module = SowReap(**settings.arguments)
    fit(module, data, run, settings.stage)
    return finish(module.paraphraser(), data, run)


load = SowReap.load
