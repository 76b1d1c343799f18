"""The end of a run: its scores, saved as metrics.json and laid out for the terminal."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from paralab import __version__
from paralab.data.dataset import Dataset
from paralab.data.words import split_words
from paralab.decoding.paraphraser import Answer
from paralab.evaluation.evaluate import evaluate, items
from paralab.evaluation.report import score_table
from paralab.ruler import listing
from paralab.ruler.model import RulerModel
from paralab.ruler.rulebook import Rulebook
from paralab.ruler.settings import RulerSettings
from paralab.training.run_folder import Stopwatch, write_results

SHOWN = 5
MASKS = {
    "learner": "the learner",
    "all_shared": "every shared word",
    "random": "random masks",
    "best": "the best mask found",
}


def report(
    model: RulerModel,
    rewards: dict[str, dict[str, float]],
    clock: Stopwatch,
    settings: RulerSettings,
    dataset: Dataset,
    run: Path,
) -> str:
    split = settings.report_split
    clusters = items(dataset, split, settings.report_items)
    with clock.timing("evaluation"):
        answers, scores = evaluate(model, clusters)
        unaided = evaluate(model.without_rules(), clusters).scores
    use = rule_use(model.rules, answers)
    metrics = {
        "paralab": __version__,
        "method": "ruler",
        "dataset": dataset.label,
        "split": split,
        "scores": scores,
        "scores_without_rules": unaided,
        "rules": use,
        "mean_reward": rewards,
        "seconds": clock.read(),
    }
    write_results(run, metrics, split, answers)

    sections = {
        f"Scores on {len(clusters):,} {split} items of {dataset.label}": score_table(
            {"RULER": scores, "without its rules": unaided}
        ),
        "Mean S(r) of the rules drawn from held-out pairs": _reward_table(rewards),
        f"The best of {use['count']:,} rules, which match {use['inputs_matched']:.0f}% of inputs": (
            listing.as_text(model.rules.entries[:SHOWN])
        ),
        "The first paraphrases": "\n".join(answer.to_text() for answer in answers[:SHOWN]),
        "Try next": _next_commands(run, answers),
    }
    return "\n\n".join(f"== {title}\n\n{body}" for title, body in sections.items())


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


def _next_commands(run: Path, answers: Sequence[Answer]) -> str:
    source = next((a.source for a in answers if a.paraphrases), answers[0].source)
    # Under make the command is not on the PATH, so name it as it was called.
    program = sys.argv[0] if Path(sys.argv[0]).name == "paralab" else "paralab"
    commands = [[program, "paraphrase", str(run), source, "-n", "3"], [program, "rules", str(run)]]
    return "\n".join(map(shlex.join, commands))
