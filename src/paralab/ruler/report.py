"""The end of a run: its scores, saved as metrics.json and laid out for the terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from paralab.data.dataset import Dataset
from paralab.data.words import split_words
from paralab.decoding.answer import Answer
from paralab.ruler import listing
from paralab.ruler.model import RulerModel
from paralab.ruler.rulebook import Rulebook
from paralab.training.report import SHOWN, command, first_paraphrases, layout, paraphrase_command
from paralab.training.run import Run
from paralab.training.scoring import score

UNAIDED = "without its rules"
MASKS = {
    "learner": "the learner",
    "all_shared": "every shared word",
    "random": "random masks",
    "best": "the best mask found",
}


def report(
    model: RulerModel, rewards: dict[str, dict[str, float]], dataset: Dataset, run: Run
) -> str:
    scored = score({"RULER": model, UNAIDED: model.without_rules()}, "ruler", dataset, run)
    answers = scored.answers
    use = rule_use(model.rules, answers)
    metrics = scored.metrics
    if metrics:
        metrics["scores_without_rules"] = scored.scores[UNAIDED]
    metrics |= {"rules": use, "mean_reward": rewards}
    rules = [
        {"rule": str(e.rule), "reward": e.generalisability, "score": e.score, "support": e.support}
        for e in model.rules.entries
    ]
    run.finish(scored.records, metrics, {"rules": rules})

    sections = scored.section | {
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
