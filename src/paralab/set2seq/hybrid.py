"""Hybrid decoding (Eq. 3): the translator and set2seq choose each piece together."""

import math
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.inference.search import State, Stepper
from paralab.model_folder import VOCABULARY, ModelFolder
from paralab.models.devices import device_of
from paralab.models.transformer import CopyTransformer, DecoderState, NetworkSettings, SetEncoder
from paralab.models.vocabulary import BOS, EOS, SEP, SLOTS, SPECIALS, UNK, Pieces, Vocabulary, pad
from paralab.set2seq.roundtrip import RoundTrip, RoundTripParaphraser
from paralab.set2seq.settings import Decoder, HybridSettings, TextSettings, WordSetSettings
from paralab.set2seq.wordset import Lexicon, WordSetConstructor

NO_PIECE = -1


class WordSets(NamedTuple):
    tokens: Tensor  # [sets, length], in the network's own ids
    slots: Tensor  # [sets, SLOTS]: the translator's piece that each slot holds


class Set2SeqState(NamedTuple):
    decoder: DecoderState
    slots: Tensor

    def select(self, rows: Tensor) -> Self:
        return type(self)(self.decoder.select(rows), self.slots[rows])


class WordSetDecoder:
    """set2seq (Section 2.3): from a word set to a sentence, in a translator's pieces.

    It writes only the commonest pieces and copies the rest, since a full output layer would be
    nearly all of its cost. Each step spreads its probabilities over the translator's vocabulary.
    """

    start_token = 0  # never read: the first step is told by its empty past

    def __init__(
        self, vocabulary: Vocabulary[int], pieces: Pieces, size: NetworkSettings, positions: bool
    ) -> None:
        self.vocabulary, self.pieces, self.positions = vocabulary, pieces, positions
        encoder = SetEncoder(len(vocabulary), size, positions)
        self.network = CopyTransformer(len(vocabulary), size, encoder)
        self.end_token = pieces.end
        self._common = torch.tensor(vocabulary.words, dtype=torch.long)
        self._network_ids = torch.full((pieces.size,), UNK)
        self._network_ids[self._common] = torch.arange(SPECIALS, vocabulary.first_slot)

    def tokens(self, words: Sequence[str]) -> tuple[list[int], list[int]]:
        """The encoder's input, and the pieces that its slots stand for."""
        spelled = [self.pieces.of_word(word) for word in words]
        if not self.positions:
            spelled.sort()  # or the numbers of the slots would give the order away
        rare = self.vocabulary.rare_words([piece for word in spelled for piece in word])
        return [t for word in spelled for t in (SEP, *self.vocabulary.encode(word, rare))], rare

    def read(self, word_sets: Sequence[Sequence[str]]) -> WordSets:
        """What `encode` takes."""
        tokens, rare = zip(*map(self.tokens, word_sets), strict=True)
        slots = [[*held, *[NO_PIECE] * (SLOTS - len(held))] for held in rare]
        device = device_of(self.network)
        return WordSets(pad(tokens).to(device), torch.tensor(slots, device=device))

    def encode(self, source: WordSets) -> Set2SeqState:
        device = source.tokens.device
        self._common, self._network_ids = self._common.to(device), self._network_ids.to(device)
        return Set2SeqState(self.network.encode(source.tokens), source.slots)

    def step(self, tokens: Tensor, state: Set2SeqState) -> tuple[Tensor, Set2SeqState]:
        first_slot = self.vocabulary.first_slot
        in_slot, slot = (state.slots == tokens[:, None]).max(1)
        ids = (first_slot + slot).where(in_slot, self._network_ids[tokens])
        if not state.decoder.past:
            ids = torch.full_like(ids, BOS)
        narrow, decoder = self.network.step(ids, state.decoder)

        # The last column takes the slots that hold no piece.
        wide = narrow.new_full((len(narrow), self.pieces.size + 1), -torch.inf)
        wide[:, self._common] = narrow[:, SPECIALS:first_slot]
        wide[:, self.end_token] = narrow[:, EOS]
        wide.scatter_(1, state.slots % wide.shape[1], narrow[:, first_slot:])
        return wide[:, :-1], state._replace(decoder=decoder)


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
    set2seq: WordSetDecoder
    constructor: WordSetConstructor
    size: NetworkSettings

    def write_to(self, folder: ModelFolder) -> None:
        super().write_to(folder)
        folder.settings["wordset"] = asdict(self.constructor.settings)
        folder.settings["network"] = asdict(self.size)
        folder.write_weights(self.set2seq.network)
        folder.write_json(VOCABULARY, self.set2seq.vocabulary.words)
        self.constructor.lexicon.save(folder)

    def with_decoder(self, decoder: Decoder) -> Self:
        return replace(self, decoding=replace(self.decoding, decoder=decoder))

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
    decoding, trip = folder.read_decoding(HybridSettings), RoundTrip.load(folder)
    # Forked, so that loading leaves the caller's random numbers alone.
    with folder.reading(VOCABULARY), torch.random.fork_rng(devices=[]):
        vocabulary = Vocabulary(folder.read_json(VOCABULARY))
        set2seq = WordSetDecoder(vocabulary, trip.pieces, size, wordset.positions)
    folder.read_weights(set2seq.network.eval())
    set2seq.network.to(trip.device)
    constructor = WordSetConstructor(Lexicon.load(folder), wordset)
    return HybridParaphraser(trip, text, set2seq, constructor, size, decoding=decoding)
