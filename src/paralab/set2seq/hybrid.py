"""Hybrid decoding (Eq. 3): the translator and set2seq choose each piece together."""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.config import changed
from paralab.inference.search import State, Stepper
from paralab.inference.settings import Preset
from paralab.model_folder import ModelFolder
from paralab.models.transformer import NetworkSettings
from paralab.set2seq.pretrained import ADAPTER, PretrainedWordSetDecoder
from paralab.set2seq.roundtrip import RoundTrip, RoundTripParaphraser
from paralab.set2seq.scratch import WordSetDecoder
from paralab.set2seq.settings import Decoder, HybridSettings, TextSettings, WordSetSettings
from paralab.set2seq.wordset import Lexicon, WordSetConstructor

# In a product, the log-probability of a piece that set2seq cannot write. It is no veto, so a
# translator that is sure of a rare word can still have it.
FLOOR = -16.0


class HybridState(NamedTuple):
    translator: State
    set2seq: State

    def select(self, rows: Tensor) -> Self:
        return type(self)(self.translator.select(rows), self.set2seq.select(rows))


class Hybrid:
    """P_bt + λ P_ws, or P_bt × P_ws^λ, scaled to sum to 1."""

    def __init__(
        self,
        translator: Stepper,
        set2seq: Stepper,
        weight: float,
        combine: Literal["sum", "product"],
    ) -> None:
        self.translator, self.set2seq = translator, set2seq
        self.weight, self.combine = weight, combine
        self.start_token, self.end_token = translator.start_token, translator.end_token

    def encode(self, source: tuple[Any, Any]) -> HybridState:
        return HybridState(self.translator.encode(source[0]), self.set2seq.encode(source[1]))

    def step(self, tokens: Tensor, state: HybridState) -> tuple[Tensor, HybridState]:
        translated, translator = self.translator.step(tokens, state.translator)
        rebuilt, set2seq = self.set2seq.step(tokens, state.set2seq)
        # A model's output layer may be padded beyond its last piece.
        rebuilt = F.pad(rebuilt, (0, translated.shape[1] - rebuilt.shape[1]), value=-torch.inf)
        if self.combine == "product":
            joint = translated + self.weight * rebuilt.clamp(min=FLOOR)
        else:
            joint = translated.logaddexp(
                rebuilt + (math.log(self.weight) if self.weight else -math.inf)
            )
        return joint.log_softmax(-1), HybridState(translator, set2seq)


@dataclass(repr=False, eq=False)
class HybridParaphraser(RoundTripParaphraser):
    """A trained set2seq with its translators: the hybrid, or either decoder alone."""

    decoding: HybridSettings = field(kw_only=True)
    set2seq: WordSetDecoder | PretrainedWordSetDecoder
    constructor: WordSetConstructor
    size: NetworkSettings

    def write_to(self, folder: ModelFolder) -> None:
        super().write_to(folder)
        folder.settings["wordset"] = asdict(self.constructor.settings)
        folder.settings["network"] = asdict(self.size)
        self.set2seq.write_to(folder)
        self.constructor.lexicon.save(folder)

    def with_decoder(self, decoder: Decoder) -> Self:
        return replace(self, decoding=replace(self.decoding, decoder=decoder))

    def under(self, preset: Preset, novelty: float | None = None) -> Self:
        model = super().under(preset, novelty)
        decoding = model.decoding
        if not decoding.selection.enabled or decoding.selection.novelty:
            return model
        close = {"weight": decoding.close_weight, "selection.checks": decoding.close_checks}
        changes = {k: v for k, v in close.items() if v is not None and k not in self.overridden}
        return replace(model, decoding=changed(decoding, changes))

    def refusal(self, text: str) -> str | None:
        if reason := super().refusal(text):
            return reason
        # From such a word set, set2seq writes the likes of "What is the it?"
        if self.decoding.decoder != "roundtrip" and not self.constructor.lexicon.has_content(text):
            return "it has only stop words, which leave set2seq nothing to rebuild it from"
        return None

    def _decoder(self, texts: Sequence[str], language: str, seed: int) -> tuple[Stepper, Any]:
        if self.decoding.decoder == "roundtrip":
            return super()._decoder(texts, language, seed)
        word_sets = self.set2seq.read([self._word_set(text, seed) for text in texts])
        if self.decoding.decoder == "set2seq":
            return self.set2seq, word_sets
        translator, pivots = super()._decoder(texts, language, seed)
        hybrid = Hybrid(translator, self.set2seq, self.decoding.weight, self.decoding.combine)
        return hybrid, (pivots, word_sets)

    @property
    def _translates(self) -> bool:
        return self.decoding.decoder != "set2seq"

    def _word_set(self, text: str, seed: int) -> list[str]:
        rng = random.Random(f"{seed} {text}")  # the same in any batch
        keywords = self.constructor.keywords(text)
        return self.constructor.replace(keywords, rng, self.decoding.replacement)

    def _rarity(self, word: str) -> float:
        return self.constructor.lexicon.rarity(word)

    def _knows(self, word: str) -> bool:
        return word in self.constructor.lexicon.counts or word in self.constructor.lexicon.stopwords

    @property
    def _max_words(self) -> int:
        return self.size.max_words


def load(folder: ModelFolder) -> HybridParaphraser:
    text = folder.read_settings("text", TextSettings)
    wordset = folder.read_settings("wordset", WordSetSettings)
    size = folder.read_settings("network", NetworkSettings)
    decoding = folder.read_decoding(HybridSettings)
    trip = RoundTrip.load(folder, decoding.precision)
    set2seq: WordSetDecoder | PretrainedWordSetDecoder
    if (folder.path / ADAPTER).exists():
        set2seq = PretrainedWordSetDecoder.load(folder, trip, wordset.positions)
    else:
        set2seq = WordSetDecoder.load(folder, trip.pieces, size, wordset.positions)
    set2seq.network.to(trip.device)
    constructor = WordSetConstructor(Lexicon.load(folder), wordset)
    return HybridParaphraser(trip, text, set2seq, constructor, size, decoding=decoding)
