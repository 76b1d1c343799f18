import json
import shlex

import paralab
from paralab.data.sample import planted_rules
from paralab.ruler.rule import Rule, without_final_mark

STAGES = ["learner", "pg_alpha", "pg_beta"]


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


def test_the_learner_recovers_most_planted_rules(run):
    planted = {without_final_mark(Rule.parse(f"{a} -> {b}")) for a, b in planted_rules()}
    learned = {entry.rule for entry in paralab.load(run).rules.entries}
    assert len(planted & learned) > len(planted) / 2


def test_the_learner_beats_masks_that_need_no_learning(run):
    reward = metrics(run)["mean_reward"]["without_catch_alls"]
    assert reward["learner"] > max(reward["all_shared"], reward["random"])


def test_the_model_beats_copying(run):
    scores = metrics(run)["scores"]
    assert scores["ibleu"] > scores["copy"]["ibleu"] + 20
    assert scores["copies"] < 10


def test_the_run_folder_is_complete(run):
    assert sorted(path.parent.name for path in run.glob("logs/*/metrics.csv")) == STAGES
    assert len(list(run.glob("wandb/offline-run-*"))) == len([*STAGES, "report"])
    assert len(list(run.glob("checkpoints/*-last.ckpt"))) == len(STAGES)
    assert (run / "config.yaml").is_file()


def test_the_report_ends_with_commands_that_work(trained, paralab_command, monkeypatch):
    run, report = trained
    assert report.startswith("== Scores on 60 test items of sample (synthetic)")
    monkeypatch.chdir(run.parents[1])
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)  # they are for a terminal
    for command in report.splitlines()[-2:]:
        result = paralab_command(*shlex.split(command)[1:])
        assert (result.status, " -> " in result.out) == (0, True)


def test_the_reloaded_model_writes_and_scores_what_the_run_did(run, paralab_command, tmp_path):
    saved = [json.loads(line) for line in (run / "test-outputs.jsonl").read_text().splitlines()]
    again = paralab.load(run).paraphrase([line["source"] for line in saved])
    assert [[p.text for p in own] for own in again] == [
        [p["text"] for p in line["paraphrases"]] for line in saved
    ]
    paralab_command("prepare", "sample", "--out", tmp_path)
    result = paralab_command("evaluate", run, "--data", tmp_path, "--limit", 60, "--format", "json")
    assert json.loads(result.out).items() >= metrics(run)["scores"].items()
