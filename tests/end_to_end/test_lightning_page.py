"""The examples of docs/lightning.md, as they stand there."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import pytorch_lightning

import paralab
from paralab.data.sample import build_sample

PAGE = (Path(__file__).parents[2] / "docs" / "lightning.md").read_text(encoding="utf-8")
FIRST, CALLBACK, REWARD, METHOD = re.findall(r"(?ms)^```python\n(.*?)^```$", PAGE)
[RECIPE], [COMMANDS] = (
    re.findall(rf"(?ms)^```{kind}\n(.*?)^```$", PAGE) for kind in ("yaml", "sh")
)
BRIEF = shlex.split(
    """--stage.steps 12 --stage.validations 2 --network.width 16 --valid_items 4 --report_items 4
    --wandb.mode disabled --decoding.selection.selector null"""
)


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def run(program, monkeypatch, **limits):
    class Trainer(pytorch_lightning.Trainer):
        def __init__(self, **options):
            super().__init__(**options | limits)

    monkeypatch.setattr(pytorch_lightning, "Trainer", Trainer)
    exec(program, names := {})
    return names


def test_both_methods_with_a_stock_trainer(monkeypatch, tmp_path):
    pairs = [cluster[:2] for cluster in build_sample().train[:40]]
    rows = [f"{a}\t{b}\t1\n" for a, b in pairs]
    (quora := tmp_path / "q.tsv").write_text(
        "".join(["question1\tquestion2\tis_duplicate\n", *rows])
    )
    monkeypatch.setattr("paralab.data.corpora.download", lambda *_, **__: quora)

    names = run(FIRST, monkeypatch, max_steps=1, num_sanity_val_steps=0)
    scores = {name: value.item() for name, value in names["trainer"].callback_metrics.items()}
    assert scores["test/ibleu"] == pytest.approx(
        0.7 * scores["test/bleu"] - 0.3 * scores["test/self_bleu"], abs=1e-4
    )
    assert "test/meteor" in scores
    for name in ("ruler", "set2seq"):
        card = json.loads(Path(f"my-{name}/model.json").read_text())
        assert (card["method"], card["trained_on"]) == (name, "quora")
    assert paralab.load("my-set2seq").decoding.decoder == "hybrid"


def test_a_callback_and_a_logger(monkeypatch):
    names = run(CALLBACK, monkeypatch, limit_train_batches=3)
    assert [step for step, _ in names["curve"].points] == [0, 3, 6]
    assert "valid/ibleu" in next(Path("logs").rglob("metrics.csv")).read_text()
    assert "width: 64" in next(Path("logs").rglob("hparams.yaml")).read_text()


def test_a_reward(monkeypatch):
    names = run(REWARD, monkeypatch)
    trainer, data = names["trainer"], names["data"]
    untrained = names["RuleLearner"](network={"width": 32})
    assert trainer.callback_metrics["valid/reward"] > 0.95
    assert trainer.validate(untrained, data)[0]["valid/reward"] < 0.6


@pytest.fixture
def package(monkeypatch, tmp_path):
    (package := tmp_path / "code" / "my_package").mkdir(parents=True)
    (package / "my_method.py").write_text(METHOD)
    monkeypatch.syspath_prepend(package.parent)
    yield package
    forget()


def forget():
    for name in ("my_package", "my_package.my_method"):
        sys.modules.pop(name, None)


def test_a_method_outside_the_package(package, paralab_command):
    train, paraphrase = (shlex.split(line)[1:] for line in COMMANDS.splitlines())
    assert "== Scores" in paralab_command(*train, *BRIEF).out
    assert "drop: 0.2" in Path("runs/mine/config.yaml").read_text()
    forget()
    assert paralab_command(*paraphrase, "--format", "list").out.startswith("How do I learn Python?")

    forget()
    inside = shutil.copytree("runs/mine/model", package / "model")
    assert "may have come with it" in paralab_command("paraphrase", inside, "Why not?").err
    assert "my_package" not in sys.modules
    shutil.rmtree(package)
    assert "on PYTHONPATH" in paralab_command(*paraphrase).err


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("my_package", "lacks Settings and train and load"),
        ("my_package.absent", "Cannot import"),
        ("antigravity", "no method"),
        ("pip.__main__", "no method"),
    ],
)
def test_what_is_no_method_is_refused(name, cause, package, paralab_command):
    assert cause in paralab_command("train", name).err


def test_a_model_never_imports_a_script_that_lies_beside_it(start):
    card = {"format_version": 2, "method": "helper", "trained_on": "", "settings": {}}
    Path("model").mkdir()
    Path("model/model.json").write_text(json.dumps(card | {"checksums": {}}))
    Path("helper.py").write_text("open('ran', 'w')")
    command = ["-m", "paralab", "paraphrase", "model", "Why not?"]
    process = start(command)
    assert process.wait(60) == 1 and "may have come with it" in process.output()
    assert not Path("ran").exists()
    asked = os.pathsep.join([str(Path.cwd()), *filter(None, [os.environ.get("PYTHONPATH")])])
    assert start(command, PYTHONPATH=asked).wait(60) == 1 and Path("ran").exists()


def test_a_recipe_adds_callbacks_and_loggers(paralab_command):
    Path("recipe.yaml").write_text(RECIPE)
    result = paralab_command("train", "transformer", "--config=recipe.yaml", "--out=run", *BRIEF)
    assert result.status == 0, result.err
    for folder in ("more-logs", "run/logs"):
        header = next(Path(folder).rglob("metrics.csv")).read_text().splitlines()[0]
        assert "lr-AdamW" in header and "valid/ibleu" in header


def test_a_flag_adds_a_callback_that_may_stop_a_stage(paralab_command):
    timer = "{class_path: pytorch_lightning.callbacks.Timer, init_args: {duration: '00:00:00:00'}}"
    result = paralab_command("train", "transformer", f"--trainer.callbacks={timer}", *BRIEF)
    assert result.status == 0 and "== Scores" in result.out, result.err
    assert "12/12" not in result.err


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("no.such.Callback", "No module named"),
        ("[{class_path: os.mkdir, init_args: {path: made}}]", "it is no Callback"),
        ("pytorch_lightning.callbacks.EarlyStopping", "monitor"),
        ("{class_path: pytorch_lightning.callbacks.Timer, duration: 5}", "under init_args"),
    ],
)
def test_a_bad_class_path_is_refused_before_any_work(value, cause, paralab_command):
    result = paralab_command("train", "transformer", "--trainer.callbacks", value, "--out=run")
    assert cause in result.err and not Path("run").exists() and not Path("made").exists()
