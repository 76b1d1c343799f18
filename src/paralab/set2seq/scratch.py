"""set2seq as the paper has it (Section 2.3): a small Transformer, trained from scratch."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from paralab.model_folder import VOCABULARY, ModelFolder
from paralab.models.devices import device_of
from paralab.models.transformer import CopyTransformer, DecoderState, NetworkSettings, SetEncoder
from paralab.models.vocabulary import (
    BOS,
    EOS,
    SEP,
    SLOTS,
    SPECIALS,
    UNK,
    Example,
    Pieces,
    Vocabulary,
    pad,
)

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
    """From a word set to a sentence, in a translator's pieces.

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

    @classmethod
    def load(
        cls, folder: ModelFolder, pieces: Pieces, size: NetworkSettings, positions: bool
    ) -> Self:
        # Forked, so that loading leaves the caller's random numbers alone.
        with folder.reading(VOCABULARY), torch.random.fork_rng(devices=[]):
            decoder = cls(Vocabulary(folder.read_json(VOCABULARY)), pieces, size, positions)
        folder.read_weights(decoder.network.eval())
        return decoder

    def write_to(self, folder: ModelFolder) -> None:
        folder.write_weights(self.network)
        folder.write_json(VOCABULARY, self.vocabulary.words)

    def example(self, words: Sequence[str], pieces: Sequence[int]) -> Example:
        source, rare = self.tokens(words)
        return Example(source, [*self.vocabulary.encode(pieces, rare), EOS])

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
