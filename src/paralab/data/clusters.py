"""From paraphrases, as they stream in, to clusters that share no sentence."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from typing import NamedTuple

import numpy as np

from paralab.errors import ParalabError
from paralab.text.words import alphanumeric_key, strict_key

Cluster = list[str]

# A larger cluster has chained through wrong pairs. Quora's largest has about 110 sentences.
GIANT = 200
MOST_SENTENCES = 6_000_000


class Clusters(NamedTuple):
    whole: list[Cluster]
    pieces: list[Cluster]  # of giant clusters
    unpaired: list[Cluster]  # each of one sentence
    giants: list[int]  # their sizes
    lone: int  # clusters that were dropped for holding only one distinct sentence


class Joiner:
    """Joins groups of paraphrases that share a sentence. Their order makes no difference."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._texts: list[str] = []  # each sentence as first spelled
        self._uses = array("I")  # of that spelling
        self._respelled: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self._parents = array("I")
        # Each group is linked through its first sentence, so these hold all that was read.
        self._hubs, self._spokes = array("I"), array("I")
        self._unpaired: dict[str, str] = {}
        self._clusters = 0

    def __len__(self) -> int:
        """Clusters so far. Unpaired sentences count where there is nothing else."""
        return self._clusters or len(self._unpaired)

    def __contains__(self, text: str) -> bool:
        return strict_key(text) in self._ids

    def add(self, paraphrases: Iterable[str]) -> None:
        hub, *spokes = map(self._id, paraphrases)
        for spoke in spokes:
            self._hubs.append(hub)
            self._spokes.append(spoke)
            self._clusters -= _join(self._parents, hub, spoke)

    def add_unpaired(self, text: str) -> bool:
        """False if it was added before."""
        key = strict_key(text)
        known = self._unpaired.get(key)
        self._unpaired[key] = min(text, known or text)
        self._require_room()
        return known is None

    def finish(self) -> Clusters:
        """Each sentence takes its commonest spelling. The joiner is spent afterwards."""
        for number, others in self._respelled.items():
            others[self._texts[number]] = self._uses[number]
            self._texts[number] = max(sorted(others), key=others.__getitem__)
        roots = np.fromiter((_root(self._parents, n) for n in range(len(self._texts))), np.int64)
        sizes = np.bincount(roots)
        unpaired = [
            [text]
            for key, text in self._unpaired.items()
            if key not in self._ids or sizes[roots[self._ids[key]]] == 1
        ]
        self._ids, self._unpaired = {}, {}  # they are most of the memory

        members = np.flatnonzero((sizes[roots] > 1) & (sizes[roots] <= GIANT))
        members = members[roots[members].argsort()]
        texts = [self._texts[number] for number in members]
        ends = sizes[(sizes > 1) & (sizes <= GIANT)].cumsum().tolist()
        whole = [sorted(texts[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
        stars = list(self._stars(np.flatnonzero(sizes[roots] > GIANT).tolist()))
        return Clusters(
            whole=sorted(whole),
            pieces=sorted(star for star in stars if len(star) > 1),
            unpaired=sorted(unpaired + [star for star in stars if len(star) == 1]),
            giants=sorted(sizes[sizes > GIANT].tolist()),
            lone=int((sizes == 1).sum()),
        )

    def _stars(self, chained: list[int]) -> Iterator[Cluster]:
        """Cut giants up: the best-linked sentence takes those paired directly with it, in turn."""
        if not chained:
            return
        hubs, spokes = (np.frombuffer(ends, np.uintc) for ends in (self._hubs, self._spokes))
        origins = np.concatenate([hubs, spokes])
        neighbours = np.concatenate([spokes, hubs])[origins.argsort()]
        links = np.bincount(origins, minlength=len(self._texts))
        ends, taken = links.cumsum(), bytearray(len(self._texts))
        chained.sort(key=self._texts.__getitem__)
        chained.sort(key=links.tolist().__getitem__, reverse=True)
        for centre in chained:
            if not taken[centre]:
                linked = set(neighbours[ends[centre] - links[centre] : ends[centre]].tolist())
                free = (number for number in linked - {centre} if not taken[number])
                star = [centre, *sorted(free, key=self._texts.__getitem__)[: GIANT - 1]]
                for number in star:
                    taken[number] = True
                yield sorted(self._texts[number] for number in star)

    def _id(self, text: str) -> int:
        number = self._ids.setdefault(strict_key(text), len(self._texts))
        if number == len(self._texts):
            self._texts.append(text)
            self._uses.append(1)
            self._parents.append(number)
            self._clusters += 1
            self._require_room()
        elif text == self._texts[number]:
            self._uses[number] += 1
        else:
            self._respelled[number][text] += 1
        return number

    def _require_room(self) -> None:
        if len(self._ids) + len(self._unpaired) > MOST_SENTENCES:
            raise ParalabError(
                f"This corpus has more than {MOST_SENTENCES:,} distinct sentences, and a dataset "
                "is held in memory. Take a part of it with --max-clusters."
            )


def families(clusters: Sequence[Cluster]) -> list[list[Cluster]]:
    """The clusters, in order, with those together that no split may part: they hold sentences
    that differ only in a sign."""
    parents = array("I", range(len(clusters)))
    homes: dict[str, int] = {}
    for number, cluster in enumerate(clusters):
        for text in cluster:
            if (home := homes.setdefault(alphanumeric_key(text), number)) != number:
                _join(parents, home, number)
    found: defaultdict[int, list[Cluster]] = defaultdict(list)
    for number, cluster in enumerate(clusters):
        found[_root(parents, number)].append(cluster)
    return list(found.values())


def _join(parents: MutableSequence[int], one: int, other: int) -> bool:
    """Union-find. False if they were joined already."""
    first, second = sorted((_root(parents, one), _root(parents, other)))
    parents[second] = first
    return first != second


def _root(parents: MutableSequence[int], number: int) -> int:
    while parents[number] != number:
        parents[number] = parents[parents[number]]
        number = parents[number]
    return number
