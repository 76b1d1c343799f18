import csv
import json
import resource
import shutil
import signal

import pytest

from paralab.cli import main
from paralab.data.dataset import Dataset
from paralab.evaluation.provenance import commit
from paralab.ruler import pipeline
from paralab.ruler.evaluator import RuleEvaluator
from paralab.ruler.learner import RuleLearner
from paralab.training.checkpoints import SafeCheckpointIO

EACH_STEP = "--checkpoint_minutes 0"


def stop_after(patch, name, step):
    """Ctrl-C, just after that checkpoint has been written."""
    save = SafeCheckpointIO.save_checkpoint

    def save_and_stop(self, checkpoint, path, **options):
        save(self, checkpoint, path, **options)
        if (path.stem, checkpoint["global_step"]) == (name, step):
            raise KeyboardInterrupt

    patch.setattr(SafeCheckpointIO, "save_checkpoint", save_and_stop)


def curves(run):
    rows = (row for path in sorted(run.glob("logs/*/*.csv")) for row in csv.DictReader(path.open()))
    names = ["step", "train/loss", "valid/loss", "train/reward", "valid/reward"]
    return [[row.get(name) for name in names] for row in rows]


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("*.*") if path.name != ".lock"}


@pytest.fixture(scope="module")
def template(tiny, tmp_path_factory):
    run = tmp_path_factory.mktemp("stopped")
    with pytest.MonkeyPatch.context() as patch:
        stop_after(patch, "learner-last", 4)
        assert main(tiny(run)) == 130
    return run


@pytest.fixture
def stopped(template, tmp_path):
    """A run that was stopped in the middle of the learner's stage, and then moved."""
    return shutil.copytree(template, tmp_path / "run")


def test_a_run_that_goes_on_elsewhere_names_all_that_made_it(
    tiny, stopped, paralab_command, monkeypatch
):
    monkeypatch.setattr("paralab.training.run.commit", lambda: "later")
    monkeypatch.setattr("paralab.training.run.describe", lambda device: "another")
    monkeypatch.setattr("paralab.training.trainer._precision", lambda *_: "bf16-mixed")
    assert paralab_command(*tiny(stopped)).status == 0
    made = json.loads((stopped / "metrics.json").read_text())
    assert made["commit"] == "; ".join(filter(None, [commit(), "later"]))
    assert made["hardware"].endswith("; another")
    assert [made["number_format"][stage] for stage in ("pg_alpha", "learner", "pg_beta")] == [
        "32-true",
        "32-true; bf16-mixed",
        "bf16-mixed",
    ]


def test_a_run_that_is_stopped_again_and_again_ends_as_if_it_never_was(
    tiny, undisturbed, outcome, tmp_path, paralab_command
):
    stops = [
        ("pg_alpha-last", 29),  # just before a validation
        ("pg_alpha-best", 30),  # between a validation's two checkpoints
        ("pg_alpha-last", 30),
        ("learner-last", 3),
        ("learner-last", 8),  # at a stage's very end
        ("pg_beta-last", 13),
    ]
    for stop in stops:
        with pytest.MonkeyPatch.context() as patch:
            stop_after(patch, *stop)
            assert paralab_command(*tiny(tmp_path, EACH_STEP)).status == 130
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RuleLearner, "collect_rules", None)  # it has been done
        patch.setattr(pipeline, "details", lambda *_, **__: signal.raise_signal(signal.SIGTERM))
        status, _, err = paralab_command(*tiny(tmp_path))
    assert status == 143 and "learner: finished" in err and "pg_beta: going on from step 13" in err
    assert paralab_command(*tiny(tmp_path)).status == 0
    assert outcome(tmp_path) == outcome(undisturbed)
    assert curves(tmp_path) == curves(undisturbed)


def test_signals_stop_a_process_and_two_cannot_share_a_folder(
    tiny, undisturbed, outcome, start, tmp_path, paralab_command
):
    run = tmp_path / "run"
    stops = [(signal.SIGKILL, "pg_alpha", -9), (signal.SIGTERM, "learner", 143)]
    for number, stage, status in [*stops, (signal.SIGINT, "pg_beta", 130)]:
        checkpoint = run / "checkpoints" / f"{stage}-last.ckpt"
        process = start(["-m", "paralab", *tiny(run, EACH_STEP)], until=checkpoint)
        process.send_signal(signal.SIGSTOP)
        assert "in use by another training" in paralab_command(*tiny(run)).err
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert process.wait(120) == status and "Traceback" not in process.output()
    (run / "checkpoints" / ".pg_beta-last.ckpt.0123abcd.partial").write_text("half")
    assert paralab_command(*tiny(run)).status == 0
    assert outcome(run) == outcome(undisturbed) and not list(run.rglob("*.partial"))


def test_the_evaluator_goes_on_with_its_cache(stopped, tiny, monkeypatch):
    saved = SafeCheckpointIO().load_checkpoint(stopped / "checkpoints" / "learner-last.ckpt")
    held = []

    def note_and_stop(self, *_):
        held.extend(self.cache_state()["keys"].tolist())
        raise KeyboardInterrupt

    monkeypatch.setattr(RuleEvaluator, "judge", note_and_stop)
    assert main(tiny(stopped)) == 130
    assert held and held == saved["callbacks"]["Reinforce"]["keys"].tolist()


def test_other_settings_or_data_are_refused_by_name(stopped, tiny, small_data, paralab_command):
    before = contents(stopped)
    status, _, err = paralab_command(*tiny(stopped, "--seed 1 --beta.steps 21"))
    assert status == 1 and "seed was 0 and is now 1; beta.steps was 20 and is now 21." in err
    data = Dataset.load(small_data)
    data.train.pop()
    data.save(other := stopped.parent / "other")
    assert "the data has changed" in paralab_command(*tiny(stopped, f"--data {other}")).err
    assert "it trains ruler" in paralab_command("train", "set2seq", "--out", stopped).err
    assert contents(stopped) == before


def test_a_full_disk_harms_nothing(stopped, tiny, undisturbed, outcome, paralab_command):
    last = stopped / "checkpoints" / "learner-last.ckpt"
    before, limits = last.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        status, _, err = paralab_command(*tiny(stopped))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1 and "The disk is full" in err.splitlines()[-1]
    assert last.read_bytes() == before and not list(stopped.rglob("*.partial"))
    assert paralab_command(*tiny(stopped)).status == 0
    assert outcome(stopped) == outcome(undisturbed)


@pytest.mark.parametrize(
    "name",
    ["run.json", *(f"checkpoints/{n}" for n in ["learner-last.ckpt", "pg_alpha-best.ckpt"])],
)
def test_a_damaged_file_is_named(name, stopped, tiny, paralab_command):
    (stopped / name).write_bytes((stopped / name).read_bytes()[:-100])
    status, _, err = paralab_command(*tiny(stopped))
    assert status == 1 and name in err.splitlines()[-1] and "damaged" in err


def test_a_finished_run_is_left_alone(undisturbed, tiny, paralab_command):
    before = (undisturbed / "metrics.json").stat().st_mtime_ns
    assert "never overwritten" in paralab_command(*tiny(undisturbed)).err
    assert (undisturbed / "metrics.json").stat().st_mtime_ns == before


def test_another_seed_gives_another_model_and_the_seconds_add_up(
    stopped, tiny, undisturbed, outcome, tmp_path
):
    assert main(tiny(tmp_path / "other", "--seed 1")) == 0
    assert outcome(tmp_path / "other")[0] != outcome(undisturbed)[0]
    (stopped / "checkpoints" / "seconds.json").write_text('{"total": 9000, "learner": 8000}')
    assert main(tiny(stopped)) == 0
    seconds = json.loads((stopped / "metrics.json").read_text())["seconds"]
    assert seconds["total"] >= 9000 > seconds["learner"] >= 8000
