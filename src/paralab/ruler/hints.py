"""The drafts that each generator sees beside its input in training."""

import random
from collections.abc import Mapping
from difflib import SequenceMatcher

from paralab.data.corpus import Pair
from paralab.data.words import Words, word_pairs
from paralab.ruler.generator import Hints
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.settings import BetaSettings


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
