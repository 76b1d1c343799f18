"""Pairs whose sides do not say quite the same. In half of Quora's, one adds or omits a detail.

PG_β can be told which those are. It then writes faithfully unless it is asked not to, and its
loose outputs still show which words other people's paraphrases would have.
"""

from paralab.data.sentence import Sentence
from paralab.decoding.guard import Guard
from paralab.nets.vocabulary import WordVocabulary

# The lesser side's content over the greater's, with rare words weighing most.
LEAST_BALANCE = 0.8


def is_loose(source: Sentence, target: Sentence, vocabulary: WordVocabulary) -> bool:
    less, more = sorted(sum(map(vocabulary.rarity, side.words)) for side in (source, target))
    return less < LEAST_BALANCE * more or not Guard(source.text).passes(target.text)
