"""Has the learner learned? Its rules' mean S(r) on held-out pairs, beside that of other masks."""

import random
from collections.abc import Sequence
from statistics import fmean

from tqdm import tqdm

from paralab.data.corpus import Pair
from paralab.data.words import shared_runs
from paralab.ruler.align import Mask, align_and_match, shared_mask
from paralab.ruler.coverage import Query
from paralab.ruler.evaluator import RuleEvaluator
from paralab.ruler.learner import RuleLearner
from paralab.ruler.rule import Rule
from paralab.training.distributed import is_main_process, shared_map

RANDOM_MASKS = 4
SEARCHED_MASKS = 24
PAIRS_IN_A_BATCH = 50


def audit(
    learner: RuleLearner, evaluator: RuleEvaluator, pairs: Sequence[Pair], seed: int
) -> dict[str, dict[str, float]]:
    """Mean S(r) for each way to mask, with catch-all rules scoring 0 and with them scored.

    `best` is the best of the masks tried on each pair. It is picked by the very score that it
    reports, so it includes luck that no learner could have.
    """

    def measure(batches: Sequence[Sequence[Pair]]) -> list[dict[tuple[str, str], float]]:
        bar = tqdm(batches, "auditing the learner", disable=None if is_main_process() else True)
        return [row for batch in bar for row in _rewards(learner, evaluator, batch, seed)]

    starts = range(0, len(pairs), PAIRS_IN_A_BATCH)
    rows = shared_map(measure, [pairs[start : start + PAIRS_IN_A_BATCH] for start in starts])
    means: dict[str, dict[str, float]] = {}
    for scoring, masking in rows[0]:
        means.setdefault(scoring, {})[masking] = fmean(row[scoring, masking] for row in rows)
    return means


def _rewards(
    learner: RuleLearner, evaluator: RuleEvaluator, pairs: Sequence[Pair], seed: int
) -> list[dict[tuple[str, str], float]]:
    learned = learner.propose(pairs)
    rivals = [_rivals(pair, rule, seed) for pair, rule in zip(pairs, learned, strict=True)]
    queries = [
        Query(rule, pair.cluster)
        for pair, own in zip(pairs, rivals, strict=True)
        for rule in own["best"]
    ]
    rows: list[dict[tuple[str, str], float]] = [{} for _ in pairs]
    for scoring, catch_alls in [("without_catch_alls", False), ("with_catch_alls", True)]:
        scores = evaluator.score(queries, catch_alls)
        reward = {query.rule: score for query, score in zip(queries, scores, strict=True)}
        for row, own in zip(rows, rivals, strict=True):
            for masking, rules in own.items():
                rewards = [reward[rule] for rule in rules]
                row[scoring, masking] = max(rewards) if masking == "best" else fmean(rewards)
    return rows


def _rivals(pair: Pair, learned: Rule, seed: int) -> dict[str, list[Rule]]:
    rng = random.Random(f"{seed} {pair}")
    source, target, _ = pair
    shared = shared_mask(source, target)
    masks: dict[str, list[Mask]] = {
        "all_shared": [shared],
        "random": [[free and rng.random() < 0.5 for free in shared] for _ in range(RANDOM_MASKS)],
        "best": [_trimmed_mask(pair, rng) for _ in range(SEARCHED_MASKS)],
    }
    rivals = {"learner": [learned]}
    rivals |= {name: [align_and_match(m, source, target) for m in masks[name]] for name in masks}
    rivals["best"] = [rule for rules in rivals.values() for rule in rules]
    return rivals


def _trimmed_mask(pair: Pair, rng: random.Random) -> Mask:
    """Symbolise each shared run but for a few words at its ends. Good masks have this shape."""
    mask = [False] * len(pair.target)
    for run in shared_runs(pair.source, pair.target):
        head, tail = rng.choice((0, 0, 1, 2, 3)), rng.choice((0, 0, 1))
        for position in range(run.target + head, run.target + run.length - tail):
            mask[position] = True
    return mask
