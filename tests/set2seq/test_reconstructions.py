import random

from paralab.models.pretrained import Pretrained
from paralab.models.vocabulary import Pieces, Vocabulary
from paralab.set2seq.hybrid import WordSetDecoder
from paralab.set2seq.module import Reconstructions
from paralab.set2seq.settings import WordSetSettings
from paralab.set2seq.wordset import Lexicon, WordSetConstructor


def test_each_pass_draws_fresh_synonyms_for_the_same_target(marian, size):
    sentences, settings = ["Can I buy a big car?"], WordSetSettings(synonyms="all", replacement=1)
    pieces = Pieces(Pretrained(marian.back).tokenizer())
    set2seq = WordSetDecoder(Vocabulary(list(range(pieces.size))), pieces, size, positions=False)
    constructor = WordSetConstructor(Lexicon.of(sentences, settings), settings)
    examples, rng = Reconstructions(sentences, constructor, set2seq), random.Random(0)
    [(first, target)], [(second, same_target)] = examples.draw(rng), examples.draw(rng)
    assert first != second and target == same_target
