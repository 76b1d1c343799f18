"""Templates, and the triples that teach a network to take only the form from an exemplar."""

import random
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.config import StageSettings
from paralab.data.pairs import Corpus, Pair
from paralab.inference.generator import ExemplarGenerator
from paralab.models.pretrained import freeze_to
from paralab.models.separator import Separator, SeparatorSettings
from paralab.models.transformer import NetworkSettings
from paralab.models.vocabulary import Example
from paralab.text.words import Words, is_content
from paralab.training.generator import Drafter, GeneratorModule, Lessons, no_draft
from paralab.training.module import Batch, Seq2Seq
from paralab.training.trainer import fit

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


class CodePredictor(Seq2Seq):
    """From a sentence's vector to the form codes of a paraphrase. All else is frozen."""

    network: Separator

    def _loss(self, batch: Batch, name: str) -> Tensor:
        network = self.network.eval()
        assert network.predictor
        with torch.no_grad():
            vectors, codes = network.pool(batch.source), network.form_codes(batch.target)
        loss = F.cross_entropy(network.predictor(vectors).flatten(0, 1).float(), codes.flatten())
        self.log(name, loss, prog_bar=True, batch_size=len(codes), sync_dist=not self.training)
        return loss


def train_separator(
    name: str,
    lessons: Lessons,
    size: NetworkSettings,
    settings: SeparatorSettings,
    stage: StageSettings,
    hints: Callable[[Pair, random.Random], Words] = lambda pair, rng: pair.source,
    drafter: Drafter = no_draft,
) -> GeneratorModule:
    """A hint that is not the source itself takes the place of a pair's exemplar."""
    vocabulary = lessons.vocabulary
    network = Separator(len(vocabulary), size, settings)
    if settings.embeddings:
        freeze_to(network.encoder.embedding, settings.embeddings, vocabulary)
    module = GeneratorModule(ExemplarGenerator(network, vocabulary), lessons.texts, stage)
    if not network.predictor:
        lessons.teach(name, module)
        return module

    triples = Triples(lessons.train)

    def triple(pair: Pair, rng: random.Random) -> Example:
        hint = hints(pair, rng)
        exemplar = triples.exemplar(pair, rng) if hint == pair.source else hint
        shown = template(exemplar) if exemplar == pair.source else exemplar
        return module.encode(pair.source, shown, pair.target)

    def validation_exemplar(source: Words) -> Words:
        """The predictor is still untrained. Under its codes, a better network has a higher loss."""
        return template(source) if (draft := drafter(source)) == source else draft

    def both_sides(pair: Pair, rng: random.Random) -> Example:
        source = module.encode(pair.source, pair.source, pair.target).source
        return Example(source, vocabulary.encode(pair.target, ()))

    lessons.teach(name, module, triple, triples, validation_exemplar)
    network.requires_grad_(False)
    network.predictor.requires_grad_(True)
    name, predictor = f"{name}_predictor", CodePredictor(network, settings.predictor)
    fit(name, predictor, lessons.data(name, predictor, both_sides), lessons.run)
    return module
