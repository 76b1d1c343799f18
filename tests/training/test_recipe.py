import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from paralab.augment.nmt import NMT, NmtSettings
from paralab.config import changed
from paralab.data.dataset import Dataset
from paralab.errors import ParalabError
from paralab.methods import METHODS
from paralab.ruler.settings import RulerSettings
from paralab.training.recipe import RECIPES, parse_request
from paralab.training.run import run_lock

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
VARIATIONS = sorted([*EXPERIMENTS.glob("*.yaml"), *EXPERIMENTS.glob("baselines/*.yaml")])
KINDS = {name: method.settings for name, method in METHODS.items()} | {NMT: NmtSettings}


def request(*arguments):
    return parse_request("ruler", RulerSettings, list(map(str, arguments)))


@pytest.fixture
def recipe(tmp_path):
    path = tmp_path / "ruler-quora.yaml"
    path.write_text("seed: 3\nalpha:\n  steps: 7\n  learning_rate: 1e-4\n")
    return path


def test_flags_beat_the_recipe_which_beats_the_defaults(recipe):
    settings = request("--alpha.steps", 9, "--config", recipe).settings
    assert (settings.seed, settings.alpha.steps, settings.alpha.learning_rate) == (3, 9, 1e-4)
    assert settings.beta == RulerSettings().beta


def test_only_a_real_override_changes_the_run_folder(recipe):
    def folder(*arguments):
        return request("--config", recipe, *arguments).run_folder("ruler", "quora")

    assert folder() == folder("--seed", 3, "--wandb.mode", "offline") == Path("runs/ruler-quora")
    assert folder("--seed", 1) == Path("runs/ruler-quora-seed1")
    assert folder("--out", "mine", "--seed", 1) == Path("mine")
    many = ["--decoding.search.width", 2, "--decoding.selection.novelty"]
    assert folder(*many, 0.1) != folder(*many, 0.2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--alpha.step_count", "3"], "step_count"),
        (["--alpha.steps", "many"], "alpha.steps"),
        (["--alpha.steps", "0"], "at least 1"),
        (["--network.heads", "5"], "divide"),
        (["--config", "absent.yaml"], "Cannot read absent.yaml"),
    ],
)
def test_a_bad_flag_is_named(arguments, cause):
    with pytest.raises(ParalabError, match=cause):
        request(*arguments)


@pytest.mark.parametrize(
    ("text", "cause"), [("sead: 1", "sead"), ("seed: [", "not valid YAML"), ("- 1", "not a recipe")]
)
def test_a_bad_recipe_is_named(recipe, text, cause):
    recipe.write_text(text)
    with pytest.raises(ParalabError, match=f"ruler-quora.yaml.*{cause}"):
        request("--config", recipe)


def test_a_runs_config_is_a_recipe_and_is_never_overwritten(tmp_path):
    settings = request("--seed", 5, "--learner.max_changes", "null").settings
    with run_lock(tmp_path, "ruler", "", settings):
        (tmp_path / "metrics.json").touch()
    with pytest.raises(ParalabError, match="never overwritten"):
        run_lock(tmp_path, "ruler", "", RulerSettings()).__enter__()
    assert request("--config", tmp_path / "config.yaml").settings == settings


def prepared(folder, name):
    Dataset(name, name == "sample", [["a", "b"]], [["c", "d"]], [["e", "f"]]).save(folder)
    return folder


@pytest.mark.parametrize("method", KINDS)
def test_real_data_gets_the_methods_recipe(method):
    own = parse_request(method, KINDS[method], ["--data", "mine.csv"])
    assert own.recipe == RECIPES / f"{method}.yaml" and own.settings != KINDS[method]()
    assert own.run_folder(method, "mine") == Path(f"runs/{method}-mine")


def test_the_sample_keeps_its_quick_defaults(tmp_path):
    quick = changed(RulerSettings(), {"decoding.selection.min_score": 0.75})
    assert request().settings == quick
    assert request("--data", prepared(tmp_path / "data", "sample")).settings == quick


def test_the_default_recipe_is_the_one_that_could_always_be_named(tmp_path):
    data = ["--data", prepared(tmp_path, "quora"), "--beta.steps", 9]
    chosen, named = request(*data), request(*data, "--config", EXPERIMENTS / "ruler.yaml")
    assert (chosen.settings.alpha.steps, chosen.settings.beta.steps) == (800, 9)
    assert chosen.settings == named.settings
    assert chosen.run_folder("ruler", "quora") == Path("runs/ruler-quora-beta.steps9")


def test_the_manuals_launchers_get_the_recipe_for_real_data(monkeypatch, tmp_path):
    manual = (EXPERIMENTS.parent / "docs" / "training.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?m)^(?:torchrun|srun) .*\\\n.*paralab train ruler (.*)", manual)
    monkeypatch.chdir(tmp_path)
    prepared("data/quora", "quora")
    assert [request(*shlex.split(flags)).settings.alpha.steps for flags in examples] == [800] * 2


def test_a_built_package_has_the_recipes(tmp_path):
    build = [sys.executable, "-c", "import setuptools; setuptools.setup()", "build_py", "-d"]
    subprocess.run([*build, tmp_path], cwd=EXPERIMENTS.parent, check=True, capture_output=True)
    assert {path.stem for path in tmp_path.glob("paralab/recipes/*.yaml")} >= set(KINDS)


def test_a_file_with_a_few_settings_changes_the_default_as_flags_do(recipe):
    flags = ["--seed=3", "--alpha.steps=7", "--alpha.learning_rate=1e-4"]
    own = request("--data=mine.csv", "--config", recipe)
    assert own.settings == request("--data=mine.csv", *flags).settings
    assert own.settings.beta.steps == 100
    assert own.recipes == f"{recipe}, over {RECIPES / 'ruler.yaml'}"


@pytest.mark.parametrize("flag", ["--beta.pretrained=google/flan-t5-small", "--decoding.loose=8"])
def test_a_flag_turns_off_the_recipes_settings_but_not_another_flag(flag):
    separator = ["--data=mine.csv", "--beta.separator=true"]
    assert request(*separator).settings.beta.pretrained is None
    with pytest.raises(ParalabError, match=f"turns off {flag[2:].split('=')[0]}"):
        request(*separator, flag)


def test_real_data_gets_the_tag_without_which_paraphrases_harm_a_translator():
    settings = parse_request(NMT, NmtSettings, ["--data=mine"]).settings
    assert settings.tagged and settings.rewording.n == 2


def test_a_runs_report_counts_test_items_that_were_in_training(paralab_command, tmp_path):
    pairs = [[f"Is {n} late?", f"Is {n} overdue?"] for n in range(9)]
    Dataset("custom", False, pairs[:6], pairs[8:], pairs[4:8]).save(tmp_path / "mine")
    data, run = f"--data={tmp_path}/mine", tmp_path / "run"
    report = paralab_command("train", "tfidf", data, "--out", run, "--wandb.mode=disabled")
    assert "seen in training" in report.out
    assert json.loads((run / "metrics.json").read_text())["scores"]["seen_in_training"] == 2
    alone = (run / "model").rename(tmp_path / "alone")
    assert "Leaks are not checked" in paralab_command("evaluate", alone, data, "--preset=paper").err


def test_a_whole_recipe_takes_the_place_of_the_default():
    scratch = ["--config", EXPERIMENTS / "ruler-scratch.yaml"]
    assert request(*scratch, "--data", "mine.csv").settings == request(*scratch).settings


def test_a_corpus_has_its_own_recipe_by_its_manifest_and_not_by_its_path(tmp_path):
    def chosen(data):
        return parse_request("set2seq", KINDS["set2seq"], ["--data", str(data)]).recipe.name

    assert chosen(prepared(tmp_path / "news", "common")) == "set2seq-common.yaml"
    assert chosen(prepared(tmp_path / "common", "custom")) == "set2seq.yaml"
    assert chosen(prepared(tmp_path / "sample", "custom")) == "set2seq.yaml"


def test_a_run_says_its_recipe_and_device_and_uses_them(paralab_command, tmp_path):
    (path := tmp_path / "sample.txt").write_text("".join(f"Is it {n}?\n" for n in range(40)))
    flags = ["--data", path, "--out", tmp_path / "run", "--wandb.mode", "disabled"]
    err = paralab_command("train", "copy", *flags, "--trainer.accelerator", "cpu").err
    assert re.search(r"(?m)^Recipe: .*recipes.copy.yaml\nDevice: .* threads?$", err)
    assert "report_items: 1000" in (tmp_path / "run" / "config.yaml").read_text()


@pytest.mark.parametrize("path", VARIATIONS, ids=lambda path: path.name)
def test_every_recipe_in_experiments_loads(path):
    method = path.stem.split("-")[0]
    kind = METHODS[method].settings
    assert parse_request(method, kind, ["--config", str(path)]).settings != kind()


@pytest.mark.parametrize("data", [[], ["--data=mine.txt"]])
@pytest.mark.parametrize(
    ("flags", "is_pretrained"),
    [
        ("", True),
        ("--translator.model google/flan-t5-large --network.max_words 80", True),
        ("--translator.model runs/mine --pretrained runs/my-t5", True),
        ("--translator.model runs/mine", False),
        ("--translator.back Helsinki-NLP/opus-mt-de-en", False),
        ("--translator.prompt into", False),
        ("--network.width 256", False),
        ("--pretrained null", False),
    ],
)
def test_set2seq_gets_a_recipe_that_suits_its_flags(flags, is_pretrained, data):
    settings = parse_request("set2seq", KINDS["set2seq"], [*data, *flags.split()]).settings
    assert bool(settings.pretrained) == bool(settings.decoding.blocking) == is_pretrained
    if not is_pretrained:
        assert (settings.stage.steps, settings.translator.pivot) == (
            6000 if data else 1000,
            "German",
        )


def test_naming_the_default_recipe_changes_nothing():
    flags = ["--data=mine.txt", "--translator.model", "runs/mine"]
    named = ["--config", str(EXPERIMENTS / "set2seq.yaml"), *flags]
    first, second = (parse_request("set2seq", KINDS["set2seq"], f) for f in (flags, named))
    assert first.settings == second.settings


def test_a_set2seq_from_scratch_has_a_folder_of_its_own():
    requests = (parse_request("set2seq", KINDS["set2seq"], f) for f in ([], ["--pretrained=null"]))
    assert len({request.run_folder("set2seq", "sample") for request in requests}) == 2


def test_a_pretrained_set2seq_cannot_be_resized():
    with pytest.raises(ParalabError, match="has its own width"):
        parse_request("set2seq", KINDS["set2seq"], ["--pretrained=t5", "--network.width=256"])


def test_the_sample_shows_set2seq_as_real_data_has_it():
    sample, real = (
        parse_request("set2seq", KINDS["set2seq"], f).settings for f in ([], ["--data=x"])
    )
    for section in ("pretrained", "wordset", "translator", "decoding"):
        assert getattr(sample, section) == getattr(real, section)
