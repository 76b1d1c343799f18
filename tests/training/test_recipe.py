from pathlib import Path

import pytest

from paralab.errors import ParalabError
from paralab.methods import METHODS
from paralab.ruler.settings import RulerSettings
from paralab.training.claim import claimed
from paralab.training.recipe import parse_request

RECIPES = sorted(Path(__file__).parents[2].glob("experiments/*.yaml"))
RECIPES += sorted(RECIPES[0].parent.glob("baselines/*.yaml"))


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
    with claimed(tmp_path, "ruler", "", settings):
        (tmp_path / "metrics.json").touch()
    with pytest.raises(ParalabError, match="never overwritten"):
        claimed(tmp_path, "ruler", "", RulerSettings()).__enter__()
    assert request("--config", tmp_path / "config.yaml").settings == settings


def test_every_method_has_a_recipe():
    assert {path.stem.split("-")[0] for path in RECIPES} == set(METHODS)


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.name)
def test_every_shipped_recipe_loads(path):
    method = path.stem.split("-")[0]
    kind = METHODS[method].settings
    assert parse_request(method, kind, ["--config", str(path)]).settings != kind()
