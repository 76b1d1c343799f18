"""set2seq's training (Section 2.3): each sentence is rebuilt from its own word set."""

import logging
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from paralab.config import build_settings
from paralab.data.dataset import Dataset
from paralab.data.pairs import TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.errors import ParalabError
from paralab.inference.guard import Masked
from paralab.inference.paraphraser import refuse_by_length
from paralab.models.transformer import NetworkSettings
from paralab.models.vocabulary import Example, Vocabulary
from paralab.set2seq.hybrid import HybridParaphraser
from paralab.set2seq.pretrained import PretrainedWordSetDecoder
from paralab.set2seq.roundtrip import MAX_PIECES, RoundTrip
from paralab.set2seq.scratch import WordSetDecoder
from paralab.set2seq.settings import (
    HybridSettings,
    RoundTripSettings,
    TextSettings,
    WordSetSettings,
    require_own_size,
)
from paralab.set2seq.wordset import Lexicon, WordSetConstructor
from paralab.text.words import split_words, word_key
from paralab.training.distributed import is_main_process
from paralab.training.module import ParaphraseModule, Vocabularies

log = logging.getLogger(__name__)

# Past this share of sentences that it cannot spell, a translator is for another language.
MOST_UNWRITABLE = 0.2


class Set2Seq(ParaphraseModule):
    """Learns from one sentence of each cluster, so it never sees a pair. Translators stay frozen.

        set2seq = Set2Seq()
        Trainer(max_epochs=2).fit(set2seq, data)
        set2seq.save("my-set2seq")

    Validation scores set2seq alone. The test, `predict` and the saved model use the hybrid.
    Each mapping holds changes to the settings that have its name in a recipe.

    Args:
        translator: The translators, or just their `model`, by name or folder.
        wordset: The word set constructor.
        text: What is done to each sentence.
        network: The size of set2seq.
        decoding: How the trained model writes.
        pretrained: A T5 to start from, such as "google/flan-t5-small", by name or folder.
    """

    method = protocol = "set2seq"

    def __init__(
        self,
        translator: str | Path | Mapping[str, Any] | None = None,
        wordset: Mapping[str, Any] | None = None,
        text: Mapping[str, Any] | None = None,
        network: Mapping[str, Any] | None = None,
        decoding: Mapping[str, Any] | None = None,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.05,
        pretrained: str | Path | None = None,
    ) -> None:
        super().__init__(learning_rate, weight_decay)
        if isinstance(translator, str | Path):
            translator = {"model": str(translator)}
        pretrained = pretrained and str(pretrained)
        self.save_hyperparameters()
        self.wordset = build_settings(WordSetSettings, wordset or {})
        self.text = build_settings(TextSettings, text or {})
        self.size = build_settings(NetworkSettings, network or {})
        require_own_size(pretrained, self.size)
        self.decoding = build_settings(HybridSettings, decoding or {})
        legs = build_settings(RoundTripSettings, translator or {})
        self.trip = RoundTrip.find(legs, self.decoding.precision)
        self.base = (
            PretrainedWordSetDecoder.find(str(pretrained), self.trip.pieces) if pretrained else None
        )
        self._training: tuple[Dataset, list[str]] | None = None

    def read_vocabularies(self, data: ParaphraseDataModule) -> Vocabularies:
        sentences, trip = self._training_sentences(data), self.trip
        # Any fault of these shows now, not after training.
        self.validation_pairs(data)
        trip.back.translate(trip.pivots(sentences[:1], trip.languages[0]), trip.languages[0])

        uses = Counter(p for spelled in trip.pieces.encode(sentences) for p in sorted(set(spelled)))
        # A small corpus still needs its stop words, which no word set supplies.
        least = min(self.size.min_clusters, 1 + len(sentences) // 200)
        lexicon = Lexicon.of(sentences, self.wordset)
        return {
            "pieces": [piece for piece, n in uses.most_common(self.size.vocabulary) if n >= least],
            "lexicon": [lexicon.counts, sorted(lexicon.stopwords), lexicon.synonyms],
        }

    def build(self, vocabularies: Vocabularies) -> None:
        counts, stopwords, synonyms = vocabularies["lexicon"]
        lexicon = Lexicon(counts, frozenset(stopwords), synonyms)
        self.constructor = WordSetConstructor(lexicon, self.wordset)
        common, pieces, positions = vocabularies["pieces"], self.trip.pieces, self.wordset.positions
        self.decoder = (
            PretrainedWordSetDecoder(self.base, pieces, positions, common)
            if self.base
            else WordSetDecoder(Vocabulary(common), pieces, self.size, positions)
        )
        self.network = self.decoder.network
        self._analysed: dict[str, tuple[list[str], list[int]]] = {}

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        sentences = with_stand_ins(self._training_sentences(data), self.constructor)
        return [TextPair(text, text) for text in rng.sample(sentences, len(sentences))]

    def validation_pairs(self, data: ParaphraseDataModule) -> list[TextPair]:
        """Any references go only into the scores."""
        references = {self.text.apply(first): rest for first, *rest in data.dataset.valid}
        sentences = self._sentences(data.dataset, "valid")[: data.valid_items]
        return [TextPair(text, text, references=references[text]) for text in sentences]

    def lengths(self, data: Any, pairs: Sequence[TextPair]) -> list[tuple[int, int]]:
        analysed, spell = self._analyse([pair.source for pair in pairs]), self.trip.pieces.of_word
        return [(sum(1 + len(spell(w)) for w in words), len(pieces)) for words, pieces in analysed]

    def encode(self, batch: TextBatch, rng: random.Random) -> list[Example]:
        """Synonyms are drawn afresh each time."""
        return [
            self.decoder.example(self.constructor.replace(keywords, rng), pieces)
            for keywords, pieces in self._analyse(batch.sources)
        ]

    def paraphraser(self) -> HybridParaphraser:
        self.trip.move_to(self.device)
        parts = self.decoder, self.constructor, self.size
        return HybridParaphraser(self.trip, self.text, *parts, decoding=self.decoding)

    def validation_paraphraser(self) -> HybridParaphraser:
        return self.paraphraser().with_decoder("set2seq")

    def _analyse(self, texts: Sequence[str]) -> list[tuple[list[str], list[int]]]:
        """Each one's keywords and pieces, which are the same on every pass."""
        if new := [text for text in texts if text not in self._analysed]:
            for text, pieces in zip(new, self.trip.pieces.encode(new), strict=True):
                self._analysed[text] = self.constructor.keywords(text), pieces
        return [self._analysed[text] for text in texts]

    def _training_sentences(self, data: ParaphraseDataModule) -> list[str]:
        if self._training is None or self._training[0] is not data.dataset:
            self._training = data.dataset, self._sentences(data.dataset, "train")
        return self._training[1]

    def _sentences(self, dataset: Dataset, split: str) -> list[str]:
        """The first of each cluster, if it is short enough and the translator can spell it."""
        most, pieces = self.size.max_words, self.trip.pieces
        texts = [self.text.apply(cluster[0]) for cluster in dataset.split(split)]
        fitting = [text for text in texts if not refuse_by_length(split_words(text), most)]
        if not fitting:
            raise ParalabError(
                f"The {split} split of {dataset.label} has no sentence of at most {most} words. "
                "Give a sentence a line, or raise --network.max_words."
            )
        kept = [
            text
            for text, spelled in zip(fitting, pieces.encode(fitting), strict=True)
            if pieces.specials.isdisjoint(spelled) and 0 < len(spelled) <= MAX_PIECES
        ]
        if not kept or (split == "train" and len(kept) < (1 - MOST_UNWRITABLE) * len(fitting)):
            raise ParalabError(
                f"Vocabulary mismatch: the translator cannot spell {len(fitting) - len(kept):,} of "
                f"the {len(fitting):,} {split} sentences. Check that it translates back into their "
                "language, and set --text.lowercase true if it was trained in lower case."
            )
        if split == "train" and (left_out := len(texts) - len(kept)) and is_main_process():
            log.info("Leaving out %d sentences with too many pieces, or unknown ones", left_out)
        return kept


def with_stand_ins(sentences: Sequence[str], constructor: WordSetConstructor) -> list[str]:
    """The sentences, and some of them again with stand-ins for their rarest words."""
    rng, counts, again = random.Random(0), constructor.lexicon.counts, []
    for text in rng.sample(sentences, round(constructor.settings.stand_ins * len(sentences))):
        rarest = sorted(constructor.keywords(text), key=lambda word: counts.get(word_key(word), 0))
        hidden = rarest[: rng.randint(1, 1 + len(rarest) // 4)]
        again.append(Masked(text, lambda word: True, hidden).text)
    return [*sentences, *again]
