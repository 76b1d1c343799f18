import math
import random
from collections import Counter
from itertools import product

import pytest

from paralab.baselines.editing import Cgmh, EditingSettings, Upsa, Version, choose_gap

CHANCES = {"a": 0.3, "b": 0.1}


def version(words):
    return Version(words, sum(math.log(CHANCES[word]) for word in words), 1.0, 1.0)


def test_cgmh_visits_sentences_in_proportion_to_its_target():
    chain, visits = Cgmh(version(("b",) * 4), EditingSettings(), random.Random(0)), Counter()
    for step in range(40_000):
        action, left, _, right = choose_gap(chain)
        filled = [version((*left, word, *right)) for word in CHANCES]
        chain.move(step, action, version(left + right), filled)
        visits[chain.current.words] += 1
    short = [words for length in (2, 3) for words in product(CHANCES, repeat=length)]
    targets = [math.exp(version(words).log_probability) for words in short]
    seen = [visits[words] / sum(map(visits.get, short)) for words in short]
    assert seen == pytest.approx([target / sum(targets) for target in targets], abs=0.02)


def test_upsa_takes_a_small_loss_only_while_it_is_warm_and_never_gives_up_a_keyword():
    start = Version(("a",) * 9, 10 * math.log(0.02), 1.0, 0.5)

    def accepted(step, proposal):
        chains = [Upsa(start, EditingSettings(), random.Random(seed)) for seed in range(200)]
        for chain in chains:
            chain.move(step, "replace", start, [proposal])
        return sum(len(chain.visited) - 1 for chain in chains)

    slightly_worse = start._replace(log_probability=start.log_probability - 0.2)
    assert accepted(0, slightly_worse) > 80 and accepted(99, slightly_worse) == 0
    assert accepted(0, start._replace(keywords=0.4)) == 0
    assert accepted(99, start._replace(bleu=0.4)) == 200
