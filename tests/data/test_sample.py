import re
from collections import Counter
from itertools import permutations

import pytest

from paralab.data.sample import build_sample, planted_rules
from paralab.text.words import alphanumeric_key

Reading = tuple[str, dict[str, str]]  # a frame, and the topic in each slot


@pytest.fixture(scope="module")
def clusters() -> list[list[str]]:
    sample = build_sample()
    return sample.train + sample.valid + sample.test


@pytest.fixture(scope="module")
def readings(clusters: list[list[str]]) -> list[list[Reading]]:
    """Each sentence as read by the longest frame that matches it."""
    frames = sorted({frame for frame, _ in planted_rules()}, key=lambda f: (-len(f), f))
    patterns = {f: re.compile(re.sub(r"\\\$(\d)", r"(?P<s\1>.+)", re.escape(f))) for f in frames}

    def read(sentence: str) -> Reading:
        return next((f, m.groupdict()) for f, p in patterns.items() if (m := p.fullmatch(sentence)))

    return [[read(sentence) for sentence in cluster] for cluster in clusters]


def test_size_and_label(clusters: list[list[str]]) -> None:
    assert 3000 <= len(clusters) <= 4000
    assert {len(cluster) for cluster in clusters} == {2, 3, 4}
    assert build_sample().label == "sample (synthetic)"


def test_no_sentence_comes_twice(clusters: list[list[str]]) -> None:
    keys = [alphanumeric_key(sentence) for cluster in clusters for sentence in cluster]
    assert len(keys) == len(set(keys))


def test_the_seed_decides() -> None:
    assert build_sample(1) == build_sample(1)
    assert build_sample(1).test != build_sample(2).test


def test_every_pair_follows_a_planted_rule_and_every_rule_is_common(
    readings: list[list[Reading]],
) -> None:
    uses: Counter[tuple[str, str]] = Counter()
    for cluster in readings:
        for (source, topics), (target, target_topics) in permutations(cluster, 2):
            assert topics == target_topics
            uses[source, target] += 1
    assert sorted(uses) == sorted(planted_rules())
    assert min(uses.values()) >= 40


def test_topics_are_many_short_and_rare(readings: list[list[Reading]]) -> None:
    uses = Counter(topic for (_, topics), *_ in readings for topic in topics.values())
    assert len(uses) >= 600
    assert max(uses.values()) <= 8
    assert max(len(topic.split()) for topic in uses) <= 6
