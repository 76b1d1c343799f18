"""The drafts that each generator sees beside its input in training."""

import random
from difflib import SequenceMatcher

from paralab.data.corpus import Pair
from paralab.data.words import Words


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
