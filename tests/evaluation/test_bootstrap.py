import math

import pytest

from paralab.evaluation.bootstrap import Tally

FLAGS = [n % 2 == 0 for n in range(400)]


def test_a_shares_interval_is_the_binomial_one():
    margin = 196 * math.sqrt(0.25 / len(FLAGS))
    assert Tally.of_share(FLAGS).interval == pytest.approx([50 - margin, 50 + margin], abs=0.6)


def test_pairing_finds_a_difference_that_the_intervals_hide():
    worse, better = Tally.of_share(FLAGS), Tally.of_share([True] * 24 + FLAGS[24:])
    assert better.interval[0] < worse.interval[1]
    difference = better.minus(worse)
    assert difference.value == 3 and difference.low > 0 and difference.p < 0.01


def test_noise_is_no_difference():
    assert Tally.of_share(FLAGS).minus(Tally.of_share(FLAGS)) == (0, 0, 0, 1)
    assert Tally.of_share([True, True, *FLAGS[1:-1]]).minus(Tally.of_share(FLAGS)).p > 0.5
