"""set2seq's training: each sentence is rebuilt from its own word set."""

import random
from collections.abc import Sequence

from paralab.inference.checks import Masked
from paralab.inference.search import search
from paralab.inference.settings import SearchSettings
from paralab.models.vocabulary import EOS, Example
from paralab.set2seq.hybrid import WordSetDecoder
from paralab.set2seq.roundtrip import EXTRA_PIECES
from paralab.set2seq.wordset import WordSetConstructor
from paralab.text.words import word_key
from paralab.training.tracking import Table


def with_stand_ins(sentences: Sequence[str], constructor: WordSetConstructor) -> list[str]:
    """The sentences, and some of them again with stand-ins for their rarest words."""
    rng, counts, again = random.Random(0), constructor.lexicon.counts, []
    for text in rng.sample(sentences, round(constructor.settings.stand_ins * len(sentences))):
        rarest = sorted(constructor.keywords(text), key=lambda word: counts.get(word_key(word), 0))
        hidden = rarest[: rng.randint(1, 1 + len(rarest) // 4)]
        again.append(Masked(text, lambda word: True, hidden).text)
    return [*sentences, *again]


class Reconstructions:
    """Examples from unpaired sentences, with synonyms drawn afresh on each pass."""

    def __init__(
        self, sentences: Sequence[str], constructor: WordSetConstructor, set2seq: WordSetDecoder
    ) -> None:
        self.constructor, self.set2seq = constructor, set2seq
        keywords = map(constructor.keywords, sentences)
        self.sentences = list(zip(keywords, set2seq.pieces.encode(sentences), strict=True))

    def draw(self, rng: random.Random) -> list[Example]:
        examples = []
        for keywords, pieces in rng.sample(self.sentences, len(self.sentences)):
            source, rare = self.set2seq.tokens(self.constructor.replace(keywords, rng))
            examples.append(Example(source, [*self.set2seq.vocabulary.encode(pieces, rare), EOS]))
        return examples

    def samples(self, count: int) -> Table:
        """What set2seq rebuilds from the first word sets, greedily."""
        shown, rng, pieces = self.sentences[:count], random.Random(0), self.set2seq.pieces
        source = self.set2seq.read([self.constructor.replace(words, rng) for words, _ in shown])
        limits = source.tokens.new_tensor([len(own) + EXTRA_PIECES for _, own in shown])
        found = search(self.set2seq, source, limits, SearchSettings("greedy"))
        return [
            {"source": pieces.decode(own), "output": pieces.decode(best[0].tokens if best else [])}
            for (_, own), best in zip(shown, found, strict=True)
        ]
