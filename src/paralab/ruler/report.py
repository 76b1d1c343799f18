"""The end of a run: its scores, saved as metrics.json and laid out for the terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from paralab.data.dataset import Dataset
from paralab.data.words import split_words
from paralab.decoding.answer import Answer
from paralab.evaluation.evaluate import evaluate, items
from paralab.evaluation.report import score_table
from paralab.ruler import listing
from paralab.ruler.model import RulerModel
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.settings import RulerSettings
from paralab.training.report import SHOWN, command, first_paraphrases, layout, paraphrase_command
from paralab.training.run import Run

MASKS = {
    "learner": "the learner",
    "all_shared": "every shared word",
    "random": "random masks",
    "best": "the best mask found",
}


def report(
    model: RulerModel,
    rewards: dict[str, dict[str, float]],
    settings: RulerSettings,
    dataset: Dataset,
    run: Run,
) -> str:
    split = settings.report_split
    clusters = items(dataset, split, settings.report_items)
    with run.clock.timing("evaluation"):
        answers, records, scores = evaluate(model, clusters, preset=settings.report_preset)
        unaided = evaluate(model.without_rules(), clusters, preset=settings.report_preset).scores
    use = rule_use(model.rules, answers)
    metrics = {
        "scores": scores,
        "scores_without_rules": unaided,
        "rules": use,
        "mean_reward": rewards,
    }
    rules = [
        {"rule": str(e.rule), "reward": e.generalisability, "score": e.score, "support": e.support}
        for e in model.rules.entries
    ]
    run.finish(records, metrics, {"rules": rules})

    sections = {
        f"Scores on {len(clusters):,} {split} items of {dataset.label}": score_table(
            {"RULER": scores, "without its rules": unaided}
        ),
        "Mean S(r) of the rules drawn from held-out pairs": _reward_table(rewards),
        f"The best of {use['count']:,} rules, which match {use['inputs_matched']:.0f}% of inputs": (
            listing.as_text(model.rules.entries[:SHOWN])
        ),
        "The first paraphrases": first_paraphrases(answers),
        "Try next": "\n".join([paraphrase_command(run.path, answers), command("rules", run.path)]),
    }
    return layout(sections)


def rule_use(rules: Rulebook, answers: Sequence[Answer]) -> dict[str, Any]:
    """Percentages of the inputs. A rule is chosen by Eq. 18, and followed by the best output."""
    drafts = (rules.choose(split_words(answer.source)) for answer in answers)
    chosen = Counter(draft.entry.rule for draft in drafts if draft)
    followed = Counter(p.rule for answer in answers for p in answer.paraphrases[:1] if p.rule)
    counts = {
        "inputs_matched": chosen.total(),
        "most_chosen": max(chosen.values(), default=0),
        "outputs_following": followed.total(),
        "most_followed": max(followed.values(), default=0),
    }
    return {"count": len(rules.entries)} | {k: 100 * n / len(answers) for k, n in counts.items()}


def _reward_table(rewards: dict[str, dict[str, float]]) -> str:
    lines = [f"{'':20}{'catch-alls earn 0':>19}{'catch-alls scored':>19}"]
    for masking, name in MASKS.items():
        lines.append(f"{name:20}" + "".join(f"{own[masking]:19.4f}" for own in rewards.values()))
    return "\n".join(lines)
