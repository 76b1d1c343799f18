import importlib
import json
import random
import re
from statistics import fmean, stdev
from types import SimpleNamespace

import numpy as np
import pytest

from paralab.evaluation.bootstrap import RESAMPLES, MeanOverSeeds, Tally
from paralab.training.recipe import parse_request

SCORED = ["--report_judge=false", "--report_items=20", "--wandb.mode=disabled"]


@pytest.fixture
def trained(saved):
    """Scored outputs, headed as a training's are."""

    def trained(system, folder, seed, recipe="a", commit="1" * 40):
        path = saved(system, folder) / "metrics.json"
        heading = {"method": "ruler", "seed": seed, "commit": commit}
        heading["recipe"] = {"file": None, "flags": {}, "hash": recipe}
        path.write_text(json.dumps(json.loads(path.read_text()) | heading))
        return path.parent

    return trained


@pytest.fixture
def rows(paralab_command):
    def rows(*arguments):
        [found] = json.loads(paralab_command("compare", *arguments, "--format=json").out)
        return {name: row["runs"] for name, row in found["rows"].items() if name != "Copy"}

    return rows


def test_a_recipes_seeds_are_one_row_with_their_mean_and_deviation(trained, paralab_command):
    runs = trained("weak", "a-seed0", 0), trained("strong", "b", 0, "b")
    runs += trained("strong", "a-seed1", 1), trained("strong", "a-seed2", 2)
    [found] = json.loads(paralab_command("compare", *runs, "--format=json").out)
    each = [found["scores"][f"a-seed{seed}"]["ibleu"] for seed in range(3)]
    assert list(found["rows"]) == ["a", "b", "Copy"]
    assert found["rows"]["a"]["scores"]["ibleu"] == pytest.approx(fmean(each))
    assert found["rows"]["b"]["differences"]["ibleu"]["value"] == pytest.approx(
        each[1] - fmean(each)
    )
    for style in ("text", "markdown", "latex", "html"):
        text = paralab_command("compare", *runs, "--format", style).out
        assert re.search(rf"{fmean(each):.2f} (±|\$\\pm\$){stdev(each):.2f}", text)
        assert "standard deviation" in text


def test_a_seed_that_recurs_is_no_further_sample(trained, rows):
    first, again = trained("weak", "first", 0), trained("weak", "again", 0)
    assert rows(first, again) == {"first": ["first"], "again": ["again"]}
    later = [trained("weak", f"new-seed{seed}", seed, commit="2" * 40) for seed in (0, 1)]
    assert rows(first, *later) == {"first": ["first"], "new": ["new-seed0", "new-seed1"]}
    second = trained("weak", "second", 1)
    assert rows(first, again, second) == {"first": ["first", "second"], "again": ["again"]}


def test_a_mean_over_several_commits_says_so(trained, paralab_command):
    runs = [trained("weak", f"a-seed{seed}", seed, commit=str(seed) * 40) for seed in (1, 2)]
    assert "differ in their commits (1111111; 2222222)" in paralab_command("compare", *runs).out


def test_a_selector_in_each_runs_own_folder_does_not_part_its_seeds(trained, rows):
    for seed in (0, 1):
        path = trained("weak", f"a-seed{seed}", seed) / "metrics.json"
        metrics = json.loads(path.read_text())
        metrics["scores"]["selector"] = str(path.parent / "model" / "selector")
        path.write_text(json.dumps(metrics))
    assert list(rows(*path.parents[1].glob("a-seed?"))) == ["a"]


@pytest.mark.parametrize(
    ("style", "written"),
    [("html", "&lt;i&gt;a_b"), ("latex", r"a\_b \& c"), ("markdown", r"\| d")],
)
def test_a_name_stays_text(style, written, saved, paralab_command):
    naming = ["--name", run := saved("weak"), "<i>a_b & c | d"]
    assert written in paralab_command("compare", run, *naming, "--format", style).out


def test_the_user_names_rows_joins_runs_or_keeps_them_apart(trained, saved, rows):
    a, b, x, y = trained("weak", "a", 0), trained("weak", "b", 1), saved("weak"), saved("strong")
    assert rows(a, b, x, "--name", b, "Ours") == {"Ours": ["a", "b"], "weak": ["weak"]}
    assert rows(x, y, "--name", x, "Theirs", "--name", y, "Theirs") == {
        "Theirs": ["weak", "strong"]
    }
    assert rows(a, b, "--each", "--name", b, "One") == {"a": ["a"], "One": ["b"]}


@pytest.mark.parametrize(
    ("naming", "cause"),
    [
        (["nowhere", "Ours"], "is none"),
        (["weak", "Copy "], "neither blank nor Copy"),
        (["weak", "strong"], "name of a run already"),
        (["weak", "A", "--name", "weak", "B"], "two names"),
    ],
)
def test_a_name_that_would_mislead_is_refused(
    naming, cause, saved, paralab_command, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    refused = paralab_command("compare", saved("weak"), saved("strong"), "--name", *naming)
    assert refused.status == 1 and cause in refused.err


def test_seeds_that_disagree_widen_the_interval():
    low, high = (Tally.of_share([n < count for n in range(400)]) for count in (100, 300))
    assert MeanOverSeeds([low, low], 0).interval == low.interval
    bottom, top = MeanOverSeeds([low, high], 0).interval
    assert bottom < low.value and top > high.value


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_equal_systems_seldom_differ_however_few_their_seeds(seeds):
    rng = random.Random(0)

    def system(stream):
        values = [rng.gauss(0, 1) for _ in range(seeds)]
        runs = [SimpleNamespace(value=v, resampled=np.full(RESAMPLES, v)) for v in values]
        return MeanOverSeeds(runs, stream)

    assert fmean(system(0).minus(system(1)).p < 0.05 for _ in range(400)) <= 0.05


def test_real_runs_and_their_evaluations_are_grouped(paralab_command, rows, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    paralab_command("prepare", "sample")
    other = "--decoding.selection.checks=3"
    flags = {
        "a": ["--seed=0"],
        "b": ["--seed=1", "--trainer.accelerator=cpu"],
        "c": ["--seed=2", other],
    }
    for name, own in flags.items():
        assert paralab_command("train", "copy", "--out", name, *own, *SCORED).status == 0
        scoring = ["--data=data/sample", "--limit=20", "--no-judge", "--out", f"{name}-scored"]
        assert paralab_command("evaluate", name, *scoring).status == 0
    assert list(rows(*flags, "--no-judge").values()) == [["a", "b"], ["c"]]
    scored = rows(*(f"{name}-scored" for name in flags), "--no-judge")
    assert list(scored.values()) == [["a-scored", "b-scored"], ["c-scored"]]

    anew = ["a", "b", "--data=data/sample", "--limit=5", "--no-judge"]
    assert list(rows(*anew).values()) == [["a", "b"]]
    (tmp_path / "b" / "model" / "rules.txt").write_text("how do $1 -> how can $1")
    assert list(rows(*anew).values()) == [["a"], ["b"]]


def test_an_edit_to_a_users_own_method_makes_another_recipe(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    code = "class Settings(get_method('copy').settings): ..."

    def recipe_hash(name, last_line):
        heading = "from paralab.methods import get_method"
        (tmp_path / f"{name}.py").write_text("\n".join([heading, code, last_line]))
        importlib.invalidate_caches()
        return parse_request(name, importlib.import_module(name).Settings, []).record["hash"]

    assert recipe_hash("first", "") == recipe_hash("alike", "") != recipe_hash("edited", "x = 1")
