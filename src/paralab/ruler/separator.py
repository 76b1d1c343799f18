"""SEPARATOR's training: on triples, so that an exemplar gives only form; then its predictor."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.config import build_settings, require
from paralab.data.pairs import Corpus, Pair, TextPair
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch
from paralab.inference.generator import ExemplarGenerator, Prompt
from paralab.models.pretrained import freeze_to
from paralab.models.separator import Separator as SeparatorNetwork
from paralab.models.separator import SeparatorSettings
from paralab.models.vocabulary import Example, WordVocabulary
from paralab.ruler.generator import Generator
from paralab.ruler.rulebook import Entry
from paralab.text.sentence import Sentence
from paralab.text.words import Words, is_content
from paralab.training.module import Vocabularies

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
        self.corpus, self._clusters = corpus, corpus.clusters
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


class Separator(Generator):
    """SEPARATOR's network, which learns from triples. With rules it is the paper's PG_β.

    A rule's draft takes the place of a pair's exemplar. Fit a CodePredictor after it.

    Args:
        rules: As for a Generator.
        separator: Changes to the settings of that name, as in {"bottleneck": "gaussian"}.
        options: Those of a Generator that learns from scratch.
    """

    method = "ruler"

    def __init__(
        self,
        rules: Iterable[Entry | str] | None = None,
        separator: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        started = options.get("pretrained") or options.get("start_from")
        require(not started, "SEPARATOR learns from scratch, without pretrained or start_from")
        super().__init__(rules, **options)
        self.settings = build_settings(SeparatorSettings, separator or {})
        self._triples: Triples | None = None

    @property
    def stage_name(self) -> str:
        return "separator"

    def build_generator(self, vocabulary: WordVocabulary) -> ExemplarGenerator:
        network = SeparatorNetwork(len(vocabulary), self.size, self.settings)
        if self.settings.embeddings:
            freeze_to(network.encoder.embedding, self.settings.embeddings, vocabulary)
        return ExemplarGenerator(network, vocabulary)

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        if not self.network.predictor:
            return data.training_pairs(rng)
        if not self._triples or self._triples.corpus is not data.paired():
            self._triples = Triples(data.paired())
        return data.paired().as_text(self._triples.draw(rng))

    def draft(self, pair: Pair, rng: random.Random) -> Words:
        """Validation shows the source's own form, since the predictor is still untrained. Under
        its codes, a better network would have a higher loss."""
        if not self.network.predictor:
            return pair.source
        draft = pair.source if self.rules is None else super().draft(pair, rng)
        if draft == pair.source and self.training and self._triples:
            draft = self._triples.exemplar(pair, rng)
        return template(draft) if draft == pair.source else draft


class CodePredictor(Separator):
    """Learns the form codes of a paraphrase from a sentence's vector. All else is frozen."""

    @classmethod
    def of(cls, trained: Separator, **rates: float) -> Self:
        """`rates` are its `learning_rate` and `weight_decay`."""
        require(
            trained.settings.bottleneck == "separated", "a predictor needs a separated bottleneck"
        )
        predictor = cls(**{**trained.hparams, **rates}, rules=trained.rules)
        predictor._start_from(trained)
        return predictor

    @property
    def stage_name(self) -> str:
        return "predictor"

    def build(self, vocabularies: Vocabularies) -> None:
        super().build(vocabularies)
        self.network.requires_grad_(False).predictor.requires_grad_(True)

    def training_pairs(self, data: ParaphraseDataModule, rng: random.Random) -> list[TextPair]:
        return data.training_pairs(rng)

    def encode(self, batch: TextBatch, rng: random.Random | None = None) -> list[Example]:
        sources = (self.generator.source(Prompt.plain(Sentence(text))) for text in batch.sources)
        targets = (self.vocabulary.encode(pair.target, ()) for pair in batch.pairs)
        return list(map(Example, sources, targets))

    def forward(self, source: Tensor, target: Tensor, *more: Tensor) -> Tensor:
        network = self.network.eval()
        with torch.no_grad():
            vectors, codes = network.pool(source), network.form_codes(target)
        return F.cross_entropy(network.predictor(vectors).flatten(0, 1).float(), codes.flatten())

    def weight(self, target: Tensor) -> Tensor:
        return torch.tensor(len(target))
