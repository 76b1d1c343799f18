"""The rule evaluator beside a plain one, on the queries of the learner's training."""

import copy
import random
from dataclasses import asdict
from unittest.mock import patch

from replay import fit_alpha, replayed, timed

from paralab.ruler.evaluator import RuleEvaluator, Trial
from paralab.ruler.pipeline import fit_learner
from paralab.ruler.rule import is_catch_all
from paralab.ruler.rulebook import Entry, Rulebook

PLAIN_QUERIES = 300
SCALED_BATCHES = 60


def plain_score(query, evaluator) -> float:
    """Eq. 9-14 with no index, cache or batch. It stops scanning once it has enough pairs."""
    (rule, own), settings = query, evaluator.settings
    if is_catch_all(rule) and not settings.catch_alls:
        return 0.0
    clusters, helped = {own}, 0
    for number, (source, _, cluster) in enumerate(evaluator.coverage.pairs):
        if cluster not in clusters and (draft := rule.transform(source)) is not None:
            clusters.add(cluster)
            [unaided], [aided] = (
                evaluator.losses([Trial(number, hint)]) for hint in (source, draft)
            )
            helped += unaided - aided > settings.tau
            if len(clusters) > settings.c_min:
                break
    return helped / settings.c_min


def measure(run, dataset) -> dict:
    calls, score = [], RuleEvaluator.score

    def recorded(evaluator, queries):
        scores, seconds = timed(score, evaluator, queries)
        calls.append((queries, scores, seconds))
        return scores

    with replayed(run, dataset, finished=["pg_alpha"]) as (data, again):
        alpha = fit_alpha(data, again)
        evaluator = RuleEvaluator(alpha, data, **asdict(again.settings.evaluator))
        with patch.object(RuleEvaluator, "score", recorded):
            fit_learner(again.settings, alpha, evaluator, data, again)
    batches, scores, seconds = zip(*calls, strict=True)
    asked = [item for own in zip(batches, scores, strict=True) for item in zip(*own, strict=True)]
    sample = random.Random(0).sample(asked, min(PLAIN_QUERIES, len(asked)))
    plain, plain_seconds = timed(lambda: [plain_score(query, evaluator) for query, _ in sample])
    ours, theirs = sum(seconds) / len(asked), plain_seconds / len(sample)
    return {
        "queries": len(asked),
        "milliseconds": {"ours": 1000 * ours, "plain": 1000 * theirs},
        "times_plain": theirs / ours,
        "compared": len(sample),
        "above_zero": sum(map(bool, plain)),
        "unequal": sum(abs(a - b) > 1e-9 for a, (_, b) in zip(plain, sample, strict=True)),
        "ten_times_the_corpus": _corpus_growth(evaluator, batches[-SCALED_BATCHES:]),
        "ten_times_the_rules": _rule_growth([query.rule for query, _ in asked], evaluator),
    }


def _corpus_growth(evaluator, batches) -> dict:
    """All of the pairs over a tenth of them, each with no loss or match cached."""
    pairs, costs = evaluator.coverage.pairs, []
    for part in (pairs, pairs[: len(pairs) // 10]):
        fresh = copy.copy(evaluator)
        fresh.use(part)
        costs.append((sum(timed(fresh.score, batch)[1] for batch in batches), fresh.misses))
    (many, many_losses), (few, few_losses) = costs
    return {"pairs": len(pairs), "time": many / few, "losses_needed": many_losses / few_losses}


def _rule_growth(rules, evaluator) -> dict:
    """Choosing a sentence's rule (Eq. 18), from all the rules that were tried over a tenth."""
    rules = sorted({rule for rule in rules if not is_catch_all(rule)}, key=str)
    random.Random(0).shuffle(rules)
    sentences, seconds = [pair.source for pair in evaluator.coverage.pairs[:20_000]], []
    for part in (rules[: len(rules) // 10], rules):
        choose = Rulebook(map(Entry, part)).choose
        # The best of five, since one pass is so short that a garbage collection doubles it.
        seconds.append(min(timed(list, map(choose, sentences))[1] for _ in range(5)))
    return {"rules": len(rules), "time": seconds[1] / seconds[0]}
