"""`paralab train ruler`: PG_α, the rule learner, the rulebook, and PG_β."""

import json
import logging
import math
import random
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any, TypeVar

import torch

from paralab.config import StageSettings
from paralab.data.pairs import Corpus, TextPair
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.errors import ParalabError
from paralab.inference.pretrained import PieceGenerator
from paralab.inference.selector import Rate, load_rate
from paralab.io import write_text
from paralab.ruler.evaluator import ProxyReward, RuleEvaluator
from paralab.ruler.generator import Generator
from paralab.ruler.learner import RuleLearner
from paralab.ruler.reinforce import Reinforce
from paralab.ruler.report import audit, details, variants
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.separator import CodePredictor, Separator
from paralab.ruler.settings import BetaSettings, RulerSettings
from paralab.ruler.teaching import ChosenPairs, SelfTaught, checked_pairs, own_pairs
from paralab.ruler.trials import tried_rules
from paralab.training.distributed import is_main_process
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.trainer import fit

log = logging.getLogger(__name__)

MOST_PASSES = 3
Kept = TypeVar("Kept")


def train(settings: RulerSettings, data: ParaphraseDataModule, run: Run) -> str | None:
    # Any fault of these shows now, not after the other stages.
    held_out = Corpus.of(data.dataset, settings.report_split, data.max_words)
    if settings.beta.pretrained:
        PieceGenerator.find(settings.beta.pretrained).base.generator()
    if settings.trials.reads or settings.beta.checked or settings.beta.self_training:
        _rate(settings)

    alpha = Generator(network=asdict(settings.network), **settings.alpha.arguments)
    fit(alpha, data, run, settings.alpha)
    evaluator = RuleEvaluator(alpha, data, **asdict(settings.evaluator))
    learner = fit_learner(settings, alpha, evaluator, data, run)
    with run.clock.timing("rulebook"):
        rules = _collect_rules(settings, learner, evaluator, data, run)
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
    if stage.checked:
        chosen = _checked(settings, beta, data, run)
        fit(beta, chosen, run, _within_passes(stage, len(chosen.pairs)))
    else:
        fit(beta, data, run, stage)
    return _self_taught(settings, beta, options, data, run) if stage.self_training else beta


def _checked(settings: Any, beta: Generator, data: ParaphraseDataModule, run: Run) -> ChosenPairs:
    torch.manual_seed(settings.seed)
    beta.prepare(data)
    how = beta.vocabulary.rarity, _rate(settings), settings.beta.checked
    if not (pairs := _chosen("checked_pairs", partial(checked_pairs, data, *how), run)):
        raise ParalabError(
            f"No pair of {data.dataset.label} is both reworded and sure to keep its meaning. "
            "To train on all of them, give --beta.checked 0 and another folder with --out."
        )
    return ChosenPairs(data, pairs)


def _within_passes(stage: BetaSettings, pairs: int) -> BetaSettings:
    """Few pairs may pass the checks, and a pretrained model would learn those by heart."""
    most = math.ceil(MOST_PASSES * pairs / stage.batch_size)
    if not stage.pretrained or stage.steps <= most:
        return stage
    if is_main_process():
        log.info("PG_β has only %d pairs, so it takes %d steps", pairs, most)
    return replace(stage, steps=most)


def _self_taught(
    settings: Any, beta: Generator, options: dict[str, Any], data: ParaphraseDataModule, run: Run
) -> Generator:
    stage, rules = settings.beta, beta.rules
    corpus = data.unpaired()
    sources = [pair.source for pair in corpus.as_text(corpus.draw(random.Random(settings.seed)))]
    write = partial(own_pairs, beta, sources[: stage.self_training], _rate(settings))
    if not (pairs := _chosen("own_pairs", write, run)):
        return beta
    options = options | {"mark_loose": False}
    taught = SelfTaught(rules, start_from=beta, **options)
    size = math.ceil(stage.batch_size / 2)  # most pairs bring a wrong output too
    one_pass = StageSettings(math.ceil(len(pairs) / size), size, validations=1)
    fit(taught, ChosenPairs(data, pairs), run, one_pass)
    taught.decoding = beta.decoding
    return taught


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
    settings: RulerSettings,
    learner: RuleLearner,
    evaluator: RuleEvaluator,
    data: ParaphraseDataModule,
    run: Run,
) -> Rulebook:
    def collect() -> list[Any]:
        if is_main_process():
            log.info("Collecting the learner's rules and scoring them on fresh pairs")
        rules = learner.collect_rules(evaluator, **asdict(settings.rulebook))
        if settings.trials.reads:
            tried = tried_rules(data, _rate(settings), settings.trials, rules)
            rules = Rulebook(tried, rules.origins)
        return rules.to_rows()

    return _once(run, "rulebook", collect, Rulebook.from_rows)


def _chosen(name: str, choose: Callable[[], list[TextPair]], run: Run) -> list[TextPair]:
    with run.clock.timing(name):
        pairs = _once(run, name, choose, lambda rows: [TextPair(*row) for row in rows])
    if is_main_process():
        log.info("%s: %d", name, len(pairs))
    return pairs


def _once(run: Run, name: str, make: Callable[[], list[Any]], read: Callable[[Any], Kept]) -> Kept:
    """What `make` gives, unless the run has made it before it was stopped."""
    if (path := run.checkpoints / f"{name}.json").exists():
        try:
            return read(json.loads(path.read_bytes()))
        except (ValueError, TypeError, ParalabError) as error:
            raise ParalabError(f"{path} is damaged ({error}). Remove it, and try again.") from error
    rows = make()
    if is_main_process():
        write_text(path, json.dumps(rows))
    return read(rows)


def _rate(settings: Any) -> Rate:
    return load_rate(settings.decoding.selection.selector, settings.decoding.precision)
