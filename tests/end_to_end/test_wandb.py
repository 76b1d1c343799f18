import json
import struct
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import wandb
import yaml
from wandb.proto.wandb_internal_pb2 import Record

from paralab.cli import main
from paralab.config import flatten
from paralab.data.dataset import Dataset
from paralab.methods import METHODS
from paralab.training.recipe import parse_request
from paralab.training.tracking import dashboard

ROOT = Path(__file__).parents[2]
SWEPT = ["ruler", "set2seq", "translator"]
BLOCK, HEADER = 32768, 7


def records(path):
    """A run's file is a LevelDB log: records in chunks, which never cross a block."""
    content, at, record = path.read_bytes(), HEADER, b""
    while at + HEADER <= len(content):
        _, length, kind = struct.unpack_from("<IHB", content, at)
        record += content[at + HEADER : (at := at + HEADER + length)]
        if kind in (1, 4):  # whole, or last
            yield Record.FromString(record)
            record = b""
        if -at % BLOCK < HEADER:
            at += -at % BLOCK


def values(items):
    return {i.key or ".".join(i.nested_key): json.loads(i.value_json) for i in items}


def read_back(run):
    """Each of its offline W&B runs, by job type."""
    found = {}
    for path in run.glob("wandb/offline-run-*/*.wandb"):
        own = list(records(path))
        info = next(record.run for record in own if record.HasField("run"))
        history = [values(r.history.item) for r in own if r.HasField("history")]
        tables = {}
        folder = path.parent / "files" / "media" / "table"
        for file in sorted(folder.rglob("*.json"), key=lambda file: int(file.name.split("_")[-2])):
            key = file.relative_to(folder).as_posix().rsplit("_", 2)[0]
            tables.setdefault(key, []).append(json.loads(file.read_text()))
        found[info.job_type] = SimpleNamespace(
            info=info,
            config=values(info.config.update),
            history=history,
            keys={key for row in history for key in row} | set(tables),
            tables=tables,
            models=[r.artifact for r in own if r.artifact.type == "model"],
            exits=[r.exit.exit_code for r in own if r.HasField("exit")],
        )
    return found


@pytest.fixture(scope="module")
def logged(undisturbed):
    return read_back(undisturbed)


def test_the_stages_form_one_group_with_the_resolved_settings(logged, undisturbed):
    assert set(logged) == {"pg_alpha", "learner", "pg_beta", "report"}
    settings = yaml.safe_load((undisturbed / "config.yaml").read_text())
    del settings["trainer"]["callbacks"], settings["trainer"]["logger"]  # they may hold a password
    for own in logged.values():
        assert (own.info.run_group, own.exits) == (undisturbed.name, [0])
        assert own.config.items() >= (settings | {"method": "ruler"}).items()


def test_tables_show_the_training_and_the_report_has_the_scores_and_model(logged, undisturbed):
    assert len(logged["pg_beta"].tables["tables/samples"]) == 2
    assert all(len(table["data"]) == 8 for table in logged["pg_beta"].tables["tables/samples"])
    assert " -> " in logged["learner"].tables["tables/rules"][-1]["data"][0][0]
    report, metrics = logged["report"], json.loads((undisturbed / "metrics.json").read_text())
    assert report.history[0]["scores/ibleu"] == metrics["scores"]["ibleu"]
    assert len(report.tables["tables/rules"][0]["data"]) == metrics["rules"]["count"]
    [model] = report.models
    files = {path.name for path in (undisturbed / "model").iterdir()}
    assert {entry.path for entry in model.manifest.contents} == files


def validations(run, prefix=""):
    """The step and the iBLEU of each, or None for a figure that it lacks."""
    rows = [row for row in run.history if f"{prefix}valid/loss" in row]
    return {row[f"{prefix}trainer/global_step"]: row.get(f"{prefix}valid/ibleu") for row in rows}


def test_every_validation_of_a_model_that_writes_logs_its_ibleu(logged, trials):
    curves = [validations(logged[stage]) for stage in ("pg_alpha", "pg_beta")]
    curves.append(validations(trials["set2seq"]["trial"], "set2seq/"))
    assert list(map(list, curves)) == [[29, 59], [9, 19], [0, 1]]
    assert all(isinstance(ibleu, int | float) for curve in curves for ibleu in curve.values())
    assert curves[0][29] != curves[0][59]


def test_the_samples_have_the_references_of_their_sources(logged, trials, small_data):
    dataset, set2seq = Dataset.load(small_data), trials["set2seq"]["trial"]
    for tables, clusters in [
        (logged["pg_alpha"].tables["tables/samples"], dataset.valid[:8]),
        (logged["pg_beta"].tables["tables/samples"], dataset.valid[:8]),
        (logged["report"].tables["tables/samples"], dataset.test[:10]),
        (set2seq.tables["set2seq/tables/samples"], dataset.valid[:4]),
        (set2seq.tables["tables/samples"], dataset.test[:2]),
    ]:
        for table in tables:
            rows = [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]
            assert [[row["source"], *row["references"].split("\n")] for row in rows] == clusters


def test_a_users_corpus_logs_the_same_curves_and_no_text(
    logged, undisturbed, tiny, small_data, tmp_path
):
    replace(Dataset.load(small_data), name="custom").save(tmp_path / "mine")
    flags = [f"--data={tmp_path}/mine", f"--config={undisturbed}/config.yaml"]
    flags.append("--wandb.log_model=false")
    assert main([*tiny(tmp_path / "run", "--wandb.mode offline"), *flags]) == 0
    private = read_back(tmp_path / "run")
    for stage, public in logged.items():
        assert private[stage].keys == {key for key in public.keys if not key.startswith("tables/")}
        assert not any(isinstance(v, str) for row in private[stage].history for v in row.values())


def test_every_panel_shows_a_key_that_is_logged(tiny, tmp_path):
    assert (
        main(tiny(tmp_path, "--wandb.mode offline --wandb.log_text true --report_judge true")) == 0
    )
    keys = set().union(*(own.keys for own in read_back(tmp_path).values()))
    view = dashboard("someone", "paralab")
    for panel in (panel for section in view.sections for panel in section.panels):
        lines = [panel.x, *panel.y] if hasattr(panel, "x") else None
        assert keys.issuperset(lines or getattr(panel, "metrics", None) or [panel.table_name])


@pytest.fixture(scope="module")
def trials(tiny, small_data, marian, tmp_path_factory):
    """A run of each method, as a sweep's agent would start it."""
    small = """--stage.steps 2 --network.width 16 --valid_items 4 --report_items 2
        --decoding.selection.selector null"""
    own = f"--data {small_data} --translator.model {marian.model} --translator.back {marian.back}"
    runs = {method: tmp_path_factory.mktemp(method) for method in SWEPT}
    commands = [
        tiny(runs["ruler"]),
        f"train set2seq {small} {own} --out {runs['set2seq']}".split(),
        f"train translator {small} --out {runs['translator']}".split(),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_DATA_DIR", str(tmp_path_factory.mktemp("staging")))
        patch.setenv("WANDB_SWEEP_ID", "sweep")
        wandb.teardown()  # it reads the environment once
        assert not any(main([*command, "--wandb.mode=offline"]) for command in commands)
    wandb.teardown()
    return {method: read_back(run) for method, run in runs.items()}


@pytest.mark.parametrize("method", SWEPT)
def test_a_sweep_sets_what_runs_accept_and_follows_what_they_log(method, trials, monkeypatch):
    monkeypatch.chdir(ROOT)
    sweep = yaml.safe_load((ROOT / "experiments" / "sweeps" / f"{method}.yaml").read_text())
    [trial] = trials[method].values()
    assert trial.info.sweep_id == "sweep" and sweep["metric"]["name"] in trial.keys
    _, named, *flags, _ = sweep["command"][sweep["command"].index("train") :]
    for name, space in sweep["parameters"].items():
        assert name in flatten(trial.config)
        for value in space.get("values") or [space["min"], space["max"]]:
            request = parse_request(named, METHODS[method].settings, [*flags, f"--{name}={value}"])
            assert (named, request.settings.report_split) == (method, "valid")


def test_all_methods_use_the_same_names(trials):
    names = ["train/loss", "valid/loss", "speed/tokens_per_second", "tables/samples"]
    for method, stage in {"ruler": "pg_beta", "set2seq": "set2seq", "translator": "back"}.items():
        keys = {key.split(".")[0] for key in trials[method]["trial"].keys}
        assert keys.issuperset(f"{stage}/{name}" for name in names)


def test_training_outlives_the_death_of_wandb(tiny, undisturbed, outcome, start, tmp_path):
    script = """
import glob, os, signal, sys
from paralab.cli import main
from paralab.training.tracking import LogTables

def kill_the_service(*arguments, log=LogTables.on_validation_end):
    for path in glob.glob("/proc/self/task/*/children"):
        for child in open(path).read().split():
            os.kill(int(child), signal.SIGKILL)
    log(*arguments)

LogTables.on_validation_end = kill_the_service
sys.exit(main())
"""
    arguments = tiny(tmp_path / "run", "--wandb.mode offline")
    process = start(["-c", script, *arguments], WANDB_DATA_DIR=str(tmp_path))
    assert process.wait(300) == 0 and "W&B has failed" in process.output(), process.output()
    assert "Traceback" not in process.output()
    assert outcome(tmp_path / "run") == outcome(undisturbed)
