"""RULER from a dataset to a run folder: PG_α, the rule learner, the rulebook, and PG_β."""

import copy
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from paralab.data.corpus import Corpus, Pair
from paralab.data.datamodule import PairDataModule
from paralab.data.dataset import Dataset
from paralab.data.wordnet import lemma
from paralab.evaluation.protocols import get_protocol
from paralab.nets.copy_transformer import CopyTransformer
from paralab.nets.vocabulary import WordVocabulary
from paralab.ruler.audit import audit
from paralab.ruler.coverage import Coverage
from paralab.ruler.evaluator import RuleEvaluator
from paralab.ruler.generator import Generator, Hints
from paralab.ruler.hints import partial_draft, rule_drafts
from paralab.ruler.learner import RuleLearner
from paralab.ruler.mining import mine
from paralab.ruler.model import RulerModel
from paralab.ruler.reinforce import Reinforce
from paralab.ruler.report import report
from paralab.ruler.settings import RulerSettings
from paralab.training.distributed import is_main_process
from paralab.training.run_folder import Stopwatch, start_run
from paralab.training.trainer import fit

log = logging.getLogger(__name__)


def train(settings: RulerSettings, dataset: Dataset, run: Path) -> str | None:
    """Train, save and score a model. The main process returns the closing report."""
    clock = Stopwatch()
    train, valid, held_out = (
        Corpus.of(dataset, split, settings.network.max_words)
        for split in ("train", "valid", settings.report_split)
    )
    get_protocol("ruler").prepare()
    if is_main_process():
        start_run(run, settings)
        log.info("Training RULER on %s, in %s", dataset.label, run)
        if train.too_long:
            log.info("Leaving out %d sentences longer than --network.max_words", train.too_long)
    torch.manual_seed(settings.seed)
    vocabulary = WordVocabulary.of(
        train, settings.network.vocabulary, settings.network.min_clusters
    )
    stages = Stages(settings, run, vocabulary, train, valid.held_out(settings.valid_items))

    with clock.timing("pg_alpha"):
        alpha = stages.train_alpha()
    with clock.timing("learner"):
        learner = stages.train_learner(alpha)
    with clock.timing("rulebook"):
        log.info("Collecting the learner's rules and scoring them on fresh pairs")
        judge = stages.evaluator(alpha, sample="fresh")
        rulebook, origins = mine(learner, judge, train, lemma, settings.rulebook)
    with clock.timing("pg_beta"):
        beta = stages.train_beta(alpha, rule_drafts(rulebook, origins, settings.beta))
    model = RulerModel(
        beta.network.cpu(), vocabulary, rulebook, settings.network, settings.decoding
    )
    if not settings.beta.hinted:
        model = model.without_rules()
    if is_main_process():
        model.save(run / "model", dataset.label)
    with clock.timing("audit"):
        rewards = audit(learner, judge, held_out.held_out(settings.report_items), settings.seed)
    return report(model, rewards, clock, settings, dataset, run) if is_main_process() else None


@dataclass
class Stages:
    """The three fits, and what they share."""

    settings: RulerSettings
    run: Path
    vocabulary: WordVocabulary
    train: Corpus
    valid: Sequence[Pair]

    def train_alpha(self) -> Generator:
        alpha = Generator(self.vocabulary, self._network(), self.settings.alpha)
        return self._fit_generator("pg_alpha", alpha, partial_draft)

    def train_learner(self, alpha: Generator) -> RuleLearner:
        stage, seed = self.settings.learner, self.settings.seed
        learner = RuleLearner(self.vocabulary, self.settings.network, stage)
        # PG_α's encoder already knows how to compare two sentences.
        learner.tagger.encoder.load_state_dict(alpha.network.encoder.state_dict())

        def is_close(pair: Pair) -> bool:
            return stage.max_changes is None or len(pair.changes) <= stage.max_changes

        data = PairDataModule(
            self.train, self.valid, learner.collate, stage.batch_size, seed, prefer=is_close
        )
        reinforce = Reinforce(self.evaluator(alpha, sample="rewards"), stage, seed)
        fit("learner", learner, data, self.run, self.settings, [reinforce])
        return learner

    def train_beta(self, alpha: Generator, hints: Hints) -> Generator:
        stage = self.settings.beta
        network = copy.deepcopy(alpha.network) if stage.warm_start else self._network()
        return self._fit_generator("pg_beta", Generator(self.vocabulary, network, stage), hints)

    def evaluator(self, alpha: Generator, sample: str) -> RuleEvaluator:
        """Each name of a `sample` gives other pairs, in another order."""
        pairs = self.train.draw(random.Random(f"{self.settings.seed} {sample}"))
        return RuleEvaluator(alpha, Coverage(pairs), self.settings.evaluator)

    def _network(self) -> CopyTransformer:
        return CopyTransformer(len(self.vocabulary), self.settings.network)

    def _fit_generator(self, name: str, generator: Generator, hints: Hints) -> Generator:
        collate, batch_size = generator.collate(hints), generator.stage.batch_size
        # A seed of its own, or PG_β would begin with the very batches that PG_α began with.
        data = PairDataModule(
            self.train, self.valid, collate, batch_size, f"{self.settings.seed} {name}"
        )
        fit(name, generator, data, self.run, self.settings)
        return generator
