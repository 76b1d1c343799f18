import json
import re
from pathlib import Path
from statistics import mean, stdev
from types import SimpleNamespace

import numpy as np
import pytest

from experiments.reproduce import __main__ as reproduce
from experiments.reproduce import page, results, runs
from experiments.reproduce.claims import least_lead
from experiments.reproduce.results import Result
from experiments.reproduce.tables import Claim, read_tables
from paralab.config import build_settings
from paralab.errors import ParalabError
from paralab.evaluation.compare import compare, saved
from paralab.methods import METHODS

ROOT = Path(__file__).parents[2]
TABLE = """
title: Two baselines
about: On the sample.
items: 30
protocol: hrq
figures: [bleu]
columns:
  Sample: {test: sample}
rows:
  Copy: {recipe: copy}
  Nearest: {recipe: tfidf}
claims:
  - {says: Retrieval helps., ahead: Nearest, of: [Copy]}
paper:
  Sample: {Copy: 1.5}
"""


@pytest.fixture
def tables(monkeypatch):
    monkeypatch.chdir(ROOT)
    return read_tables()


def test_the_results_page_is_what_the_committed_results_give(tables):
    assert page.FILE.read_text(encoding="utf-8") == page.page(tables)


def test_every_committed_result_is_of_a_table_and_of_todays_recipe(tables):
    current = {results.file_of(t) for table in tables for t in table.trials() if Result.find(t)}
    assert current == set(results.FOLDER.glob("*/*.json"))


def test_the_tables_name_real_settings_and_rows(tables):
    trials = [t for table in tables for t in table.trials() if not t.training.is_shipped]
    for trial in {
        (t.training.recipe, *t.training.settings, *t.decoding): t for t in trials
    }.values():
        written, kind = results.written_settings(trial.training), METHODS[trial.training.method]
        build_settings(kind.settings, written, {"decoding": trial.decoding})
    for table in tables:
        assert {name for c in table.claims for name in (c.ahead, *c.of)} <= set(table.rows)


@pytest.fixture
def verbs_run(paralab_command, monkeypatch, tmp_path):
    """Runs `make reproduce` in a project of one table, and gives the commands that it called."""

    def run(*arguments):
        verbs.clear()
        monkeypatch.setattr("sys.argv", ["reproduce", *arguments])
        reproduce.main()
        return verbs

    def in_this_process(*arguments):
        verbs.append(arguments[0])
        if (done := paralab_command(*arguments)).status:
            raise ParalabError(str(done))

    verbs, experiments = [], tmp_path / "experiments"
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PARALAB_CORPORA", raising=False)
    monkeypatch.setattr(runs, "paralab", in_this_process)
    (experiments / "tables").mkdir(parents=True)
    (experiments / "tables" / "preface.md").write_text("# Results")
    (experiments / "tables" / "two.yaml").write_text(TABLE)
    for method in ("copy", "tfidf"):
        (experiments / f"{method}.yaml").write_text("report_protocol: hrq\nwandb: {mode: disabled}")
    return run


def test_a_table_runs_once_and_its_paired_test_is_that_of_compare(verbs_run):
    assert verbs_run("--page-only") == []
    assert "Not measured for Sample: any row" in page.FILE.read_text()
    assert verbs_run("two") == ["prepare", "train", "evaluate", "train", "evaluate"]
    assert verbs_run() == []
    folders = [runs.FOLDER / trial.name for trial in read_tables()[0].trials()]
    lead = compare(saved(folders)[0]).differences[str(folders[1])]["ibleu"]
    shown = re.search(r"(\S+) \((\S+) to (\S+)\) against “Copy”", page.FILE.read_text())
    assert list(map(float, shown.groups())) == pytest.approx(lead[:3], abs=0.015)
    ibleu = json.loads((folders[1] / "metrics.json").read_text())["scores"]["ibleu"]
    assert re.search(rf"\| Nearest +\| +{ibleu:.2f} ±", page.FILE.read_text())

    (folders[0] / "metrics.json").write_text("{}")
    with pytest.raises(ParalabError, match="of an older release"):
        verbs_run()
    Path("experiments/tfidf.yaml").write_text("seed: 1")
    with pytest.raises(ParalabError, match="tfidf-sample was trained with seed 0, which is now 1"):
        verbs_run("--missing")
    with pytest.raises(ParalabError, match="no table 'three'. Choose from: two"):
        verbs_run("three")


def test_seeds_are_one_row_and_a_row_of_another_commit_is_marked(verbs_run):
    seeded = TABLE.replace("tfidf}", "tfidf, seeds: [0, 1]}").partition("claims")[0]
    Path("experiments/tables/two.yaml").write_text(seeded.replace("  Copy: {recipe: copy}\n", ""))
    Path("experiments/tables/preface.md").write_text("MAKERS")
    verbs_run()
    for trial, ibleu, commit in zip(read_tables()[0].trials(), (1, 4), "ab", strict=True):
        result = Result.find(trial)
        result.scores["ibleu"], result.run["seconds"] = ibleu, {"stage": 120}
        result.commit = result.run["commit"] = commit * 40
        result.save(trial)
    verbs_run("--page-only")
    text = page.FILE.read_text()
    assert re.search(rf"\| Nearest +\| +{mean([1, 4]):.2f} ±{stdev([1, 4]):.2f} .* 2 a \|", text)
    assert "Unmarked: commit aaaaaaa" in text and "*a*: commit bbbbbbb" in text
    assert "kept %" in text and "good %" in text


def test_a_corpus_that_cannot_be_had_costs_only_its_own_rows(verbs_run):
    two_columns = TABLE.replace("columns:", "columns:\n  Tweets: {test: twitter}")
    Path("experiments/tables/two.yaml").write_text(two_columns)
    with pytest.raises(ParalabError, match="Could not prepare twitter"):
        verbs_run()
    assert "Not measured for Tweets: any row" in page.FILE.read_text()
    assert "| Nearest" in page.FILE.read_text()


def test_a_row_of_other_test_items_is_left_out_and_the_rest_stay(verbs_run):
    verbs_run()
    nearest = read_tables()[0].trials()[1]
    result = Result.find(nearest)
    result.scores["signature"] += "|data:other"
    result.save(nearest)
    verbs_run("--page-only")
    text = page.FILE.read_text()
    assert "Left out of Sample, as they were scored on other test items: Nearest." in text
    assert re.search(r"\| Copy .*±", text)
    assert "| Nearest" not in text and "Retrieval helps" not in text


@pytest.mark.parametrize(
    ("ours", "rivals", "verdict", "against"),
    [
        ([5], {"a": [1], "b": [3]}, "held", "b"),
        ([5], {"a": [1], "b": [4.9]}, "undecided", "b"),
        ([5], {"a": [8], "b": [4.9]}, "did not hold", "a"),
        ([9, 9, 4], {"a": [5, 5, 5]}, "undecided", "a"),
    ],
)
def test_a_claim_must_hold_against_every_rival_and_seed(ours, rivals, verdict, against):
    rng = np.random.default_rng(0)

    def seeds(scores):
        drawn = ((s, rng.normal(100 * s, 30, 1000)) for s in scores)
        return [SimpleNamespace(scores={"ibleu": s}, resampled=own) for s, own in drawn]

    rows = {name: seeds(scores) for name, scores in {"ours": ours, **rivals}.items()}
    lead = least_lead(Claim("", "ours", list(rivals)), rows)
    assert (lead.verdict, lead.rival) == (verdict, against)
    assert least_lead(Claim("", "ours", ["a", "absent"]), rows) is None
