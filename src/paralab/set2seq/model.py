"""A trained set2seq with its translators: the hybrid, or either decoder alone."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import torch

from paralab.decoding.step import Stepper
from paralab.nets.devices import best_device
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import Vocabulary
from paralab.set2seq.hybrid import Hybrid
from paralab.set2seq.lexicon import Lexicon
from paralab.set2seq.network import Set2Seq
from paralab.set2seq.settings import Decoder, HybridSettings, WordSetSettings
from paralab.set2seq.wordset import WordSetConstructor
from paralab.training.model_folder import VOCABULARY, ModelFolder
from paralab.translation.model import RoundTripModel
from paralab.translation.roundtrip import RoundTrip
from paralab.translation.settings import TextSettings


@dataclass(repr=False, eq=False)
class Set2SeqModel(RoundTripModel):
    decoding: HybridSettings = field(kw_only=True)
    set2seq: Set2Seq
    constructor: WordSetConstructor
    size: NetworkSettings

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        text = folder.read_settings("text", TextSettings)
        wordset = folder.read_settings("wordset", WordSetSettings)
        size = folder.read_settings("network", NetworkSettings)
        decoding = folder.read_decoding(HybridSettings)
        trip = RoundTrip.load(folder)
        # Forked, so that loading leaves the caller's random numbers alone.
        with folder.reading(VOCABULARY), torch.random.fork_rng(devices=[]):
            vocabulary = Vocabulary(folder.read_json(VOCABULARY))
            set2seq = Set2Seq(vocabulary, trip.pieces, size, wordset.positions)
        folder.read_weights(set2seq.network.eval())
        set2seq.network.to(best_device())
        constructor = WordSetConstructor(Lexicon.load(folder), wordset)
        return cls(trip, text, set2seq, constructor, size, decoding=decoding)

    def save(self, path: Path, trained_on: str, bundle: bool = False) -> None:
        settings = {
            "text": asdict(self.text),
            "wordset": asdict(self.constructor.settings),
            "network": asdict(self.size),
        }
        with ModelFolder.create(path, "set2seq", trained_on, settings) as folder:
            folder.write_weights(self.set2seq.network)
            folder.write_json(VOCABULARY, self.set2seq.vocabulary.words)
            self.constructor.lexicon.save(folder)
            self.trip.save(folder, bundle)
            folder.write_decoding(self.decoding, bundle)

    def with_decoder(self, decoder: Decoder) -> Self:
        return replace(self, decoding=replace(self.decoding, decoder=decoder))

    def _obstacle(self, text: str) -> str | None:
        if reason := super()._obstacle(text):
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
