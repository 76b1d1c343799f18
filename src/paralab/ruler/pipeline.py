"""`paralab train ruler`: PG_α, the rule learner, the rulebook, and PG_β."""

import json
import logging
from dataclasses import asdict
from functools import partial
from typing import Any

from paralab.config import StageSettings
from paralab.data.pairs import Corpus
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.errors import ParalabError
from paralab.io import write_text
from paralab.models.pretrained import Pretrained
from paralab.ruler.evaluator import ProxyReward, RuleEvaluator
from paralab.ruler.generator import Generator
from paralab.ruler.learner import RuleLearner
from paralab.ruler.reinforce import Reinforce
from paralab.ruler.report import audit, details, variants
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.separator import CodePredictor, Separator
from paralab.ruler.settings import RulerSettings
from paralab.training.distributed import is_main_process
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit

log = logging.getLogger(__name__)


def train(settings: RulerSettings, data: ParaphraseDataModule, run: Run) -> str | None:
    # Any fault of these shows now, not after the other stages.
    held_out = Corpus.of(data.dataset, settings.report_split, data.max_words)
    if settings.beta.pretrained:
        Pretrained.find(settings.beta.pretrained).generator()

    alpha = Generator(network=asdict(settings.network), **settings.alpha.arguments)
    fit(alpha, data, run, settings.alpha)
    evaluator = RuleEvaluator(alpha, data, **asdict(settings.evaluator))
    learner = fit_learner(settings, alpha, evaluator, data, run)
    with run.clock.timing("rulebook"):
        rules = _collect_rules(settings, learner, evaluator, run)
    kind = settings.beta.pretrained, settings.beta.lora
    warm = settings.beta.warm_start and kind == (alpha.pretrained, alpha.lora)
    beta = fit_beta(settings, rules, alpha if warm else None, data, run)

    with run.clock.timing("audit"):
        pairs = held_out.held_out(settings.report_items)
        rewards = audit(learner, evaluator.fresh(), pairs, settings.seed)
    describe = partial(details, rewards=rewards, run=run.path)
    return finish(beta.paraphraser(), data, run, variants, describe)


def fit_learner(
    settings: RulerSettings,
    alpha: Generator,
    evaluator: RuleEvaluator,
    data: ParaphraseDataModule,
    run: Run,
) -> RuleLearner:
    stage, start = settings.learner, None if alpha.pretrained else alpha
    learner = RuleLearner(start, stage.max_changes, asdict(settings.network), **stage.rates)
    reinforce = Reinforce(
        evaluator,
        stage.rollouts,
        stage.exploration,
        stage.clip_negative,
        proxy=ProxyReward(evaluator),
        proxy_steps=stage.proxy_steps,
    )
    fit(learner, data, run, stage, [reinforce], ignored_steps=stage.proxy_steps)
    return learner


def fit_beta(
    settings: Any, rules: Rulebook, start: Generator | None, data: ParaphraseDataModule, run: Run
) -> Generator:
    """`settings` has RULER's `beta`, `network`, `separator` and `decoding`."""
    stage = settings.beta
    options = stage.arguments | {k: asdict(getattr(settings, k)) for k in ("network", "decoding")}
    if stage.separator:
        separator = Separator(rules, asdict(settings.separator), **options)
        return fit_separator(separator, data, run, stage, "pg_beta")
    beta = Generator(rules, start_from=start, **options)
    fit(beta, data, run, stage)
    return beta


def fit_separator(
    module: Separator, data: ParaphraseDataModule, run: Run, stage: StageSettings, name: str
) -> Separator:
    """The network, and then any predictor of form codes."""
    fit(module, data, run, stage, name=name)
    if not module.network.predictor:
        return module
    predictor = CodePredictor.of(module, **module.settings.predictor.rates)
    fit(predictor, data, run, module.settings.predictor, name=f"{name}_predictor")
    return predictor


def _collect_rules(
    settings: RulerSettings, learner: RuleLearner, evaluator: RuleEvaluator, run: Run
) -> Rulebook:
    """Unless the run has done so before it was stopped."""
    if (path := run.checkpoints / "rulebook.json").exists():
        try:
            return Rulebook.from_rows(json.loads(path.read_bytes()))
        except (ValueError, TypeError, ParalabError) as error:
            raise ParalabError(f"{path} is damaged ({error}). Remove it, and try again.") from error
    if is_main_process():
        log.info("Collecting the learner's rules and scoring them on fresh pairs")
    rules = learner.collect_rules(evaluator, **asdict(settings.rulebook))
    if is_main_process():
        write_text(path, json.dumps(rules.to_rows()))
    return rules
