"""Sentences a second from each way to paraphrase, with its quality; and memory on a long input."""

import re
import subprocess
import sys
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from decoding import generate, in_batches
from replay import timed

import paralab
from paralab.evaluation.evaluate import items, run_model, score_records
from paralab.evaluation.judges import judged
from paralab.evaluation.provenance import how_chosen

# The settings, the preset, and how many items it takes to time it.
WAYS = {
    "best": ({}, "best", 300),
    "fast": ({}, "fast", 300),
    "rules_alone": ({"rules_alone": True}, "fast", 2000),
}
SCORED = 300
LINES = {"rules_alone": (10_000, 100_000), "fast": (1_000, 10_000)}


def measure(run, dataset) -> dict:
    questions = [cluster[0] for cluster in items(dataset, "test", SCORED)]
    peer = len(questions) / in_batches(generate("paraphrase: "), questions)[1]
    results, written = {"generate": {"sentences_per_second": peer}}, {}
    for name, (settings, preset, count) in WAYS.items():
        model, clusters = paralab.load(run, settings), items(dataset, "test", count)
        run_model(model, items(dataset, "valid", 8), preset=preset)  # loading is not timed
        (_, written[name]), seconds = timed(run_model, model, clusters, preset=preset)
        rate = len(clusters) / seconds
        results[name] = {"sentences_per_second": rate, "times_generate": rate / peer}
        results[name] |= how_chosen(model, preset)
    print("Timed, and now judging:", results, file=sys.stderr)
    for name, records in written.items():
        scores = score_records(judged(records[:SCORED]), "ruler")
        results[name] |= {key: scores[key] for key in ("ibleu", "kept", "good", "copies")}
    return results


def memory(run, dataset) -> dict:
    """The command's peak so far, in MB, at two points of one input."""
    ways = {"rules_alone": [run, "--decoding.rules_alone=true"], "fast": [run]}
    texts = [" ".join(cluster[0].split()) for cluster in dataset.train]
    return {name: _peaks(arguments, texts, LINES[name]) for name, arguments in ways.items()}


def start_up(run, dataset) -> dict:
    """Seconds, the median of five, with the model converted already."""
    commands = {"help": ["--help"], "one_sentence": ["paraphrase", run, dataset.valid[0][0]]}
    call = partial(timed, subprocess.run, capture_output=True, check=True)
    return {
        name: median(call([sys.executable, "-m", "paralab", *arguments])[1] for _ in range(5))
        for name, arguments in commands.items()
    }


def _peaks(arguments, texts, counts) -> dict:
    with TemporaryDirectory() as folder:
        path = Path(folder, "lines.txt")
        # More than are counted, so that it is still running at the last.
        path.write_text("\n".join(islice(cycle(texts), 2 * max(counts))), encoding="utf-8")
        command = [sys.executable, "-m", "paralab", "paraphrase", *arguments, "--preset=fast"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*command, "--input", path], **streams) as process:
            status, peaks = Path(f"/proc/{process.pid}/status"), {}
            for number, _ in enumerate(islice(process.stdout, max(counts)), start=1):
                if number in counts:
                    peaks[number] = int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) // 1024
            process.kill()
    return peaks
