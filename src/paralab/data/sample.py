"""The default dataset: synthetic questions, from frames and topics that a language model wrote."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import permutations
from typing import Any

import yaml

from paralab.data.clusters import Cluster
from paralab.data.dataset import Dataset
from paralab.data.splits import split_clusters

_SLOT = re.compile(r"\$(\d)")


@dataclass(frozen=True)
class Family:
    """Frames that ask the same thing, and the types of topic that fit their slots."""

    topic_types: list[str]
    frames: list[str]


def build_sample(seed: int = 0) -> Dataset:
    """The seed picks each cluster's wordings, the topics that are paired, and the split."""
    rng = random.Random(seed)
    topics: dict[str, dict[str, list[str]]] = _read_yaml("topics.yaml")
    clusters = [
        cluster
        for family in _families()
        for topic_type in family.topic_types
        for group in topics[topic_type].values()
        for cluster in _clusters(family.frames, group, rng)
    ]
    train, valid, test = split_clusters(clusters, seed)
    return Dataset("sample", synthetic=True, train=train, valid=valid, test=test, split_seed=seed)


def planted_rules() -> list[tuple[str, str]]:
    """Every ordered pair of frames in a family, such as ("How do I $1?", "How can I $1?")."""
    return [rule for family in _families() for rule in permutations(family.frames, 2)]


def _clusters(frames: list[str], group: list[str], rng: random.Random) -> Iterator[Cluster]:
    """A cluster for each topic. A second slot takes the next topic in a shuffled ring."""
    ring = rng.sample(group, len(group))
    for topics in zip(ring, ring[1:] + ring[:1], strict=True):
        wordings = rng.sample(frames, rng.randint(2, min(4, len(frames))))
        yield [_fill(frame, topics) for frame in wordings]


def _fill(frame: str, topics: tuple[str, str]) -> str:
    return _SLOT.sub(lambda slot: topics[int(slot[1]) - 1], frame)


def _families() -> list[Family]:
    return [Family(**entry) for entry in _read_yaml("frames.yaml")]


def _read_yaml(name: str) -> Any:
    return yaml.safe_load(
        files("paralab.data").joinpath("samples", name).read_text(encoding="utf-8")
    )
