"""Templates, and the triples that teach a network to take only the form from an exemplar."""

import random
from collections import defaultdict
from itertools import groupby

from paralab.data.corpus import Corpus, Pair
from paralab.data.stopwords import is_content
from paralab.data.words import Words

CHUNK = "<chunk>"
TRIPLES_PER_CLUSTER = 5
TEMPLATE_NOISE = 0.3


def template(words: Words) -> Words:
    """Question words, stop words and marks stay. Each run of other words becomes a label."""
    runs = groupby(words, is_content)
    return tuple(word for content, run in runs for word in ([CHUNK] if content else run))


class Triples:
    """`draw` gives the meaning inputs and their targets, and `exemplar` the third of each."""

    def __init__(self, corpus: Corpus) -> None:
        self._clusters = corpus.clusters
        self._templates = {words: template(words) for words in corpus.texts}
        self._sentences: defaultdict[Words, list[tuple[Words, int]]] = defaultdict(list)
        for number, cluster in enumerate(corpus.clusters):
            for words in cluster:
                self._sentences[self._templates[words]].append((words, number))
        runs = (run for words in corpus.texts for run in groupby(words, is_content))
        self._chunks = [tuple(run) for content, run in runs if content]

    def draw(self, rng: random.Random) -> list[Pair]:
        pairs = []
        for number, cluster in enumerate(self._clusters):
            for target in rng.sample(cluster, min(len(cluster), TRIPLES_PER_CLUSTER)):
                others = [words for words in cluster if words != target]
                unlike = [w for w in others if self._templates[w] != self._templates[target]]
                pairs.append(Pair(rng.choice(unlike or others), target, number))
        rng.shuffle(pairs)
        return pairs

    def exemplar(self, pair: Pair, rng: random.Random) -> Words:
        """A sentence of another cluster with the target's template, or else a made-up one."""
        model = pair.target
        if pair.cluster >= 0 and rng.random() < TEMPLATE_NOISE:
            model = rng.choice(self._clusters[pair.cluster])
        alike = self._sentences.get(form := template(model), [])
        tried = rng.sample(alike, min(len(alike), 8))
        others = [words for words, cluster in tried if cluster != pair.cluster]
        return others[0] if others else self._filled(form, rng)

    def _filled(self, form: Words, rng: random.Random) -> Words:
        chunks = self._chunks or [(CHUNK,)]
        return tuple(w for item in form for w in (rng.choice(chunks) if item == CHUNK else [item]))
