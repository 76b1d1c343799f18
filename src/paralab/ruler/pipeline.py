"""RULER from a dataset to a run folder: PG_α, the rule learner, the rulebook, and PG_β."""

import copy
import logging
import random
from dataclasses import dataclass, replace
from functools import partial

from paralab.data.dataset import Dataset
from paralab.data.pairs import Corpus, Pair
from paralab.data.text_datamodule import PairDataModule
from paralab.data.wordnet import lemma
from paralab.inference.generator import PieceGenerator, TextGenerator, WordGenerator
from paralab.model_folder import ModelFolder
from paralab.models.pretrained import Pretrained
from paralab.models.transformer import CopyTransformer
from paralab.models.vocabulary import Example
from paralab.ruler.evaluator import Coverage, RuleEvaluator
from paralab.ruler.generator import Generator, Hints, chosen_draft, partial_draft, rule_drafts
from paralab.ruler.learner import RuleLearner
from paralab.ruler.mining import Mined, mine
from paralab.ruler.paraphraser import RulerParaphraser
from paralab.ruler.reinforce import Reinforce
from paralab.ruler.report import audit, report
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.separator import train_separator
from paralab.ruler.settings import GeneratorSettings, RulerSettings
from paralab.training.distributed import is_main_process
from paralab.training.generator import Drafter, GeneratorModule, Lessons, no_draft
from paralab.training.report import start
from paralab.training.run import Run
from paralab.training.trainer import fit

log = logging.getLogger(__name__)


def train(settings: RulerSettings, dataset: Dataset, run: Run) -> str | None:
    """Train, save and score a model. The main process returns the closing report."""
    lessons = Lessons.of(dataset, settings.network, run)
    held_out = Corpus.of(dataset, settings.report_split, settings.network.max_words)
    if settings.beta.pretrained:  # any fault of its shows now, not after the other stages
        Pretrained.find(settings.beta.pretrained).model()
    start("RULER", "ruler", dataset, run)
    stages = Stages(settings, lessons)

    with run.clock.timing("pg_alpha"):
        alpha = stages.train_alpha()
    with run.clock.timing("learner"):
        learner = stages.train_learner(alpha)
    with run.clock.timing("rulebook"):
        judge = stages.evaluator(alpha, sample="fresh")
        mined = stages.collect_rules(learner, judge)
    with run.clock.timing("pg_beta"):
        beta = stages.train_beta(alpha, mined)
    model = stages.model(beta, mined.rulebook)
    if run.must_save:
        model.save(run.model, dataset.label, settings.bundle)
    with run.clock.timing("audit"):
        rewards = audit(learner, judge, held_out.held_out(settings.report_items), settings.seed)
    if not is_main_process():
        return None
    # As its users will have it, which may be in a shorter number format than training's.
    return report(RulerParaphraser.load(ModelFolder.open(run.model)), rewards, dataset, run)


@dataclass
class Stages:
    """The three fits, and what they share."""

    settings: RulerSettings
    lessons: Lessons

    def train_alpha(self) -> Generator:
        stage = self.settings.alpha
        return self._fit_generator("pg_alpha", self._writer(stage), stage, partial_draft)

    def train_learner(self, alpha: Generator) -> RuleLearner:
        stage, seed = self.settings.learner, self.settings.seed
        learner = RuleLearner(self.lessons.vocabulary, self.settings.network, stage)
        if isinstance(alpha.network, CopyTransformer):
            # Its encoder already knows how to compare two sentences.
            learner.tagger.encoder.load_state_dict(alpha.network.encoder.state_dict())

        def is_close(pair: Pair) -> bool:
            return stage.max_changes is None or len(pair.changes) <= stage.max_changes

        data = PairDataModule(
            self.lessons.train,
            self.lessons.watched,
            learner.collate,
            stage.batch_size,
            seed,
            prefer=is_close,
        )
        reinforce = Reinforce(self.evaluator(alpha, sample="rewards"), stage)
        fit(
            "learner", learner, data, self.lessons.run, [reinforce], {"rules": reinforce.rule_table}
        )
        return learner

    def collect_rules(self, learner: RuleLearner, judge: RuleEvaluator) -> Mined:
        path = self.lessons.run.checkpoints / "rulebook.json"
        if path.exists():
            return Mined.read(path)
        if is_main_process():
            log.info("Collecting the learner's rules and scoring them on fresh pairs")
        mined = mine(learner, judge, self.lessons.train, lemma, self.settings.rulebook)
        if is_main_process():
            mined.write(path)
        return mined

    def train_beta(self, alpha: Generator | None, mined: Mined) -> GeneratorModule:
        settings, stage = self.settings, self.settings.beta
        hints = rule_drafts(*mined, stage)
        drafter = partial(chosen_draft, mined.rulebook) if stage.hinted else no_draft
        if stage.separator:
            sizes = settings.network, settings.separator
            return train_separator("pg_beta", self.lessons, *sizes, stage, hints, drafter)
        warm = stage.warm_start and stage.pretrained == settings.alpha.pretrained
        generator = copy.deepcopy(alpha.generator) if alpha and warm else self._writer(stage)
        return self._fit_generator("pg_beta", generator, stage, hints, drafter, stage.mark_loose)

    def model(self, beta: GeneratorModule, rulebook: Rulebook) -> RulerParaphraser:
        """A PG_β that was offered no draft gets no rules."""
        settings, generator = self.settings, beta.cpu().generator
        rules = rulebook if settings.beta.hinted else Rulebook([])
        words, size = self.lessons.vocabulary, settings.network
        return RulerParaphraser(words, size, generator, rules, decoding=settings.decoding)

    def evaluator(self, alpha: Generator, sample: str) -> RuleEvaluator:
        """Each name of a `sample` gives other pairs, in another order."""
        pairs = self.lessons.train.draw(random.Random(f"{self.settings.seed} {sample}"))
        return RuleEvaluator(alpha, Coverage(pairs), self.settings.evaluator)

    def _writer(self, stage: GeneratorSettings) -> TextGenerator:
        if stage.pretrained:
            return PieceGenerator.of(stage, self.lessons.train, self.lessons.vocabulary)
        network = CopyTransformer(len(self.lessons.vocabulary), self.settings.network)
        return WordGenerator(network, self.lessons.vocabulary)

    def _fit_generator(
        self,
        name: str,
        generator: TextGenerator,
        stage: GeneratorSettings,
        hints: Hints,
        drafter: Drafter = no_draft,
        marks: bool = False,
    ) -> Generator:
        if stage.pretrained:
            stage = replace(stage, learning_rate=stage.fine_tuning_rate)
        module = Generator(generator, self.lessons.texts, stage)
        encoder = module.encode_marked if marks else module.encode

        def encode(pair: Pair, rng: random.Random) -> Example:
            return encoder(pair.source, hints(pair, rng), pair.target)

        self.lessons.teach(name, module, encode, drafter=drafter)
        return module
