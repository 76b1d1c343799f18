"""SEPARATOR's training: the network on triples, and then the predictor of form codes."""

import random
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from paralab.data.corpus import Pair
from paralab.data.datamodule import Example
from paralab.data.words import Words
from paralab.nets.settings import NetworkSettings
from paralab.nets.word_vectors import freeze_to
from paralab.separator.network import Separator
from paralab.separator.settings import SeparatorSettings
from paralab.separator.templates import Triples, template
from paralab.separator.writer import SeparatorWriter
from paralab.training.module import Batch, Seq2Seq
from paralab.training.settings import StageSettings
from paralab.training.trainer import fit
from paralab.writers.lessons import Drafter, Lessons, no_draft
from paralab.writers.module import WriterModule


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
) -> WriterModule:
    """A hint that is not the source itself takes the place of a pair's exemplar."""
    vocabulary = lessons.vocabulary
    network = Separator(len(vocabulary), size, settings)
    if settings.embeddings:
        freeze_to(network.encoder.embedding, settings.embeddings, vocabulary)
    module = WriterModule(SeparatorWriter(network, vocabulary), lessons.texts, stage)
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
