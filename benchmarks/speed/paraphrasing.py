"""Sentences a second from each way to paraphrase, with its quality; and memory on a long input."""

import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from replay import timed

import paralab
from paralab.evaluation.evaluate import items, run_model, score_records
from paralab.evaluation.judges import judged

# The settings, the preset, and how many items it takes to time it.
WAYS = {
    "best": ({}, "best", 300),
    "fast": ({}, "fast", 1000),
    "rules_alone": ({"rules_alone": True}, "fast", 2000),
}
SCORED = 300
LINES = (10_000, 100_000)
TINY_MODEL = Path(__file__).parents[2] / "tests" / "fixtures" / "format-1" / "ruler-fine-tuned"


def measure(run, dataset) -> dict:
    results, written = {}, {}
    for name, (settings, preset, count) in WAYS.items():
        model, clusters = paralab.load(run, settings), items(dataset, "test", count)
        run_model(model, items(dataset, "valid", 4), preset=preset)  # loading is not timed
        (_, written[name]), seconds = timed(run_model, model, clusters, preset=preset)
        results[name] = {"sentences_per_second": len(clusters) / seconds}
    print("Timed, and now judging:", results, file=sys.stderr)
    for name, records in written.items():
        scores = score_records(judged(records[:SCORED]), "ruler")
        results[name] |= {key: scores[key] for key in ("ibleu", "kept", "good", "copies")}
    return results


def memory(run, dataset) -> dict:
    """The command's peak, in MB. Under `fast` a tiny generator stands in, or it takes hours."""
    ways = {"rules_alone": [run, "--decoding.rules_alone=true"], "fast": [TINY_MODEL]}
    texts = [" ".join(text.split()) for cluster in dataset.train for text in cluster]
    return {
        name: {count: _peak(arguments, islice(cycle(texts), count)) for count in LINES}
        for name, arguments in ways.items()
    }


def _peak(arguments, lines) -> int:
    with TemporaryDirectory() as folder:
        path = Path(folder, "lines.txt")
        path.write_text("\n".join(lines), encoding="utf-8")
        # Through a small process: a peak starts from the size of the process that forks.
        report = "import resource as r; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss // 1024)"
        launch = f"import subprocess as s, sys; s.check_output(sys.argv[1:], stderr=-2); {report}"
        command = ["-m", "paralab", "paraphrase", *arguments, "--preset=fast", "--input", path]
        return int(
            subprocess.check_output([sys.executable, "-c", launch, sys.executable, *command])
        )
