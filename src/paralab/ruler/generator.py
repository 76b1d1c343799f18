"""PG_α and PG_β (Eq. 12): a generator that reads a sentence, [SEP], and a draft."""

import random
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from paralab.data.pairs import Pair
from paralab.inference.checks import Guard
from paralab.inference.generator import Prompt
from paralab.models.vocabulary import Example, WordVocabulary
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.settings import BetaSettings
from paralab.text.sentence import Sentence
from paralab.text.words import Words, word_pairs
from paralab.training.generator import GeneratorModule

# The lesser side's content over the greater's, with rare words weighing most.
LEAST_BALANCE = 0.8


def is_loose(source: Sentence, target: Sentence, vocabulary: WordVocabulary) -> bool:
    less, more = sorted(sum(map(vocabulary.rarity, side.words)) for side in (source, target))
    return less < LEAST_BALANCE * more or not Guard(source.text).passes(target.text)


# Chooses the auxiliary input of a training pair.
Hints = Callable[[Pair, random.Random], Words]


class Triple(NamedTuple):
    source: Words
    draft: Words
    target: Words


class Generator(GeneratorModule):
    """The two generators are one module; they differ in the hints they are trained on."""

    def encode_marked(self, source: Words, draft: Words, target: Words) -> Example:
        """A loose pair is marked as such, and loses its draft."""
        given, wanted = self.sentence(source), self.sentence(target)
        loose = is_loose(given, wanted, self.generator.vocabulary)
        return self.generator.example(Prompt(given, source if loose else draft, loose), wanted)

    def losses(self, examples: Sequence[Triple]) -> list[float]:
        """Each target's cross-entropy per token."""
        return self.generator.losses([self.encode(*example) for example in examples])


def partial_draft(pair: Pair, rng: random.Random) -> Words:
    """PG_α's hint: the source, with none, some or all of the target's edits made.

    Its loss has to fall as a draft nears the target, or every reward is noise.
    """
    if rng.random() < 0.15:
        return pair.source
    share = rng.uniform(0.4, 1.0)
    draft: Words = ()
    edits = SequenceMatcher(None, pair.source, pair.target, autojunk=False).get_opcodes()
    for _, i, i_end, j, j_end in edits:
        draft += pair.target[j:j_end] if rng.random() < share else pair.source[i:i_end]
    return draft


def rule_drafts(rulebook: Rulebook, origins: Mapping[Rule, int], settings: BetaSettings) -> Hints:
    """PG_β's hints: the draft of a matching rule, or else the source.

    The `best` rule (Eq. 17) seldom resembles the target, so the generator learns to ignore it.
    The `closest` one, given only if it is closer than the source, teaches it to follow rules.
    Some pairs get no draft anyway, or the lack of one would say that no rule's form is wanted.
    """

    def hint(pair: Pair, rng: random.Random) -> Words:
        offered = rulebook.lazy_drafts(pair.source) if rng.random() < settings.hinted else ()
        drafts = (words for entry, words in offered if origins[entry.rule] != pair.cluster)
        if settings.hints == "best":
            return next(drafts, pair.source)
        return max([pair.source, *drafts], key=lambda draft: _closeness(draft, pair))

    return hint


def chosen_draft(rulebook: Rulebook, source: Words) -> Words:
    """Eq. 18: what PG_β is given in use, where there is no target to consult."""
    draft = rulebook.choose(source)
    return (draft.entry.rule.closed(source).transform(source) or source) if draft else source


def _closeness(draft: Words, pair: Pair) -> int:
    """Word pairs of the draft that the target has, less those that it has not."""
    written, wanted = word_pairs(draft), word_pairs(pair.target)
    return len(written & wanted) - len(written - wanted)
