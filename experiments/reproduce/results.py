"""A trial's result, as it is committed: all that the tables need, and hardly any corpus text."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from paralab.config import flatten
from paralab.evaluation.evaluate import as_items
from paralab.evaluation.protocols import get_protocol
from paralab.evaluation.provenance import FIELDS, in_short
from paralab.evaluation.results import METRICS, outputs_file, read_records
from paralab.io import write_text

from .tables import Training, Trial

FOLDER = Path("experiments/results/trials")
EXAMPLES = {"quora": 3}  # of the first items; the other corpora's text is not shown
NOT_TRAINING = ("total", "evaluation", "audit")
NOT_KEPT = ("split", "scores", "recipe")  # of a run, whose recipe may name this machine's paths


@dataclass
class Result:
    paralab: str
    commit: str | None
    recipe: dict[str, Any]
    data_hash: str
    number_format: dict[str, str]
    hardware: str
    run: dict[str, Any]  # the training's metrics, if there was one
    scores: dict[str, Any]
    examples: list[dict[str, str | None]]
    # iBLEU, in hundredths, on each bootstrap resample. All systems are resampled alike, so two
    # of these give the paired test without the outputs.
    resampled: list[int]

    @classmethod
    def of(cls, trial: Trial, run: Path | None, evaluation: Path) -> Self:
        records = read_records(outputs_file(evaluation, "test"))
        ibleu = get_protocol(trial.protocol).tally(as_items(records))["ibleu"]
        trained = json.loads((run / METRICS).read_bytes()) if run else {}
        scored = json.loads((evaluation / METRICS).read_bytes())
        shown = records[: EXAMPLES.get(trial.data, 0)]
        return cls(
            **{name: scored[name] for name in FIELDS if name != "recipe"},
            recipe=recipe_of(trial),
            run={k: v for k, v in trained.items() if not k.startswith(NOT_KEPT)},
            scores=scored["scores"],
            examples=[{"source": r.source, "output": r.output, "rule": r.rule} for r in shown],
            resampled=np.rint(100 * ibleu.resampled).astype(int).tolist(),
        )

    @classmethod
    def find(cls, trial: Trial) -> Self | None:
        """None if there is none, or if its recipe has changed since."""
        if not file_of(trial).exists():
            return None
        result = cls(**json.loads(file_of(trial).read_bytes()))
        return result if result.recipe == recipe_of(trial) else None

    def save(self, trial: Trial) -> None:
        rounded = json.loads(json.dumps(asdict(self)), parse_float=lambda x: round(float(x), 6))
        text = json.dumps(rounded | {"recipe": self.recipe}, indent=1)
        on_one_line = re.sub(r"\[\n[-\d.,\s]+\]", lambda list_: "".join(list_[0].split()), text)
        write_text(file_of(trial), on_one_line + "\n")

    @property
    def minutes(self) -> float:
        seconds = self.run.get("seconds", {})
        return sum(own for part, own in seconds.items() if part not in NOT_TRAINING) / 60

    @property
    def maker(self) -> tuple[str, str]:
        """The commit, in short, and the hardware that trained it."""
        commits = in_short(self.run.get("commit"), self.commit)
        return commits or self.paralab, self.run.get("hardware", self.hardware)


def file_of(trial: Trial) -> Path:
    return FOLDER / f"{trial.name}.json"


def recipe_of(trial: Trial) -> dict[str, Any]:
    settings = written_settings(trial.training)
    return {"name": trial.training.recipe, "settings": settings, "decoding": trial.decoding}


def written_settings(training: Training) -> dict[str, Any]:
    """But for those of the run's own closing report, which no trial uses."""
    if training.is_shipped:
        return {}
    recipe = flatten(yaml.safe_load(training.recipe_file.read_bytes()) or {})
    return {k: v for k, v in (recipe | training.settings).items() if not k.startswith("report_")}
