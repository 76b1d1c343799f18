"""What a RULER run reports of its rules: their use, and whether the learner has learned."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from tqdm import tqdm

from paralab.data.pairs import Pair
from paralab.inference.paraphraser import Answer
from paralab.ruler.evaluator import Query, RuleEvaluator
from paralab.ruler.learner import RuleLearner
from paralab.ruler.paraphraser import RulerParaphraser
from paralab.ruler.rule import Mask, Rule, align_and_match, shared_mask
from paralab.ruler.rulebook import Rulebook, rule_table
from paralab.text.words import shared_spans, split_words
from paralab.training.distributed import is_main_process, shared_map
from paralab.training.report import SHOWN, Details, Scored, command

UNAIDED = "without its rules"
MASKS = {
    "learner": "the learner",
    "all_shared": "every shared word",
    "random": "random masks",
    "best": "the best mask found",
}


def variants(model: RulerParaphraser) -> dict[str, RulerParaphraser]:
    return {"RULER": model, UNAIDED: model.without_rules()}


def details(
    model: RulerParaphraser, scored: Scored, rewards: dict[str, dict[str, float]], run: Path
) -> Details:
    use, entries = rule_use(model.rules, scored.answers), model.rules.entries
    unaided = {"scores_without_rules": scored.scores[UNAIDED]} if scored.scores else {}
    rules = [
        {"rule": str(e.rule), "reward": e.generalisability, "score": e.score, "support": e.support}
        for e in entries
    ]
    best = f"The best of {use['count']:,} rules, which match {use['inputs_matched']:.0f}% of inputs"
    return Details(
        figures={**unaided, "rules": use, "mean_reward": rewards},
        tables={"rules": rules},
        sections={
            "Mean S(r) of the rules drawn from held-out pairs": _reward_table(rewards),
            best: rule_table(entries[:SHOWN]),
        },
        commands=[command("rules", run)],
    )


def rule_use(rules: Rulebook, answers: Sequence[Answer]) -> dict[str, Any]:
    """Percentages of the inputs. A rule is chosen by Eq. 18, and followed by the best output."""
    drafts = (rules.choose(split_words(answer.source)) for answer in answers)
    chosen = Counter(draft.entry.rule for draft in drafts if draft)
    followed = [p.rule for answer in answers for p in answer.paraphrases[:1] if p.rule]
    by_rule = Counter(rule for rules in followed for rule in set(rules.split(" :: ")))
    counts = {
        "inputs_matched": chosen.total(),
        "most_chosen": max(chosen.values(), default=0),
        "outputs_following": len(followed),
        "most_followed": max(by_rule.values(), default=0),
    }
    return {"count": len(rules.entries)} | {k: 100 * n / len(answers) for k, n in counts.items()}


def _reward_table(rewards: dict[str, dict[str, float]]) -> str:
    lines = [f"{'':20}{'catch-alls earn 0':>19}{'catch-alls scored':>19}"]
    for masking, name in MASKS.items():
        lines.append(
            f"{name:20}" + "".join(f"{means[masking]:19.4f}" for means in rewards.values())
        )
    return "\n".join(lines)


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
        return [row for batch in bar for row in _mask_rewards(learner, evaluator, batch, seed)]

    starts = range(0, len(pairs), PAIRS_IN_A_BATCH)
    rows = shared_map(measure, [pairs[start : start + PAIRS_IN_A_BATCH] for start in starts])
    means: dict[str, dict[str, float]] = {}
    for scoring, masking in rows[0]:
        means.setdefault(scoring, {})[masking] = fmean(row[scoring, masking] for row in rows)
    return means


def _mask_rewards(
    learner: RuleLearner, evaluator: RuleEvaluator, pairs: Sequence[Pair], seed: int
) -> list[dict[tuple[str, str], float]]:
    learned = learner.propose(pairs)
    rivals = [_rivals(pair, rule, seed) for pair, rule in zip(pairs, learned, strict=True)]
    queries = [
        Query(rule, pair.cluster)
        for pair, by_mask in zip(pairs, rivals, strict=True)
        for rule in by_mask["best"]
    ]
    rows: list[dict[tuple[str, str], float]] = [{} for _ in pairs]
    for scoring, catch_alls in [("without_catch_alls", False), ("with_catch_alls", True)]:
        scores = evaluator.score(queries, catch_alls)
        reward = {query.rule: score for query, score in zip(queries, scores, strict=True)}
        for row, by_mask in zip(rows, rivals, strict=True):
            for masking, rules in by_mask.items():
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
    for run in shared_spans(pair.source, pair.target):
        head, tail = rng.choice((0, 0, 1, 2, 3)), rng.choice((0, 0, 1))
        for position in range(run.target + head, run.target + run.length - tail):
            mask[position] = True
    return mask
