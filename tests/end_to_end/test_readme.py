"""The README's own commands, through the Makefile, with tiny models and few steps."""

import re
import shlex
import shutil
import subprocess
from functools import partial
from pathlib import Path

from pytorch_lightning import Trainer

from paralab.baselines.finetune import FineTune
from paralab.data import ParaphraseDataModule
from paralab.data.sample import build_sample

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("[de]*/README.md"), *ROOT.glob("docs/*.md")]


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", README)


def paralab_calls(line, folder):
    """What a line asks of paralab. Under make, a stand-in writes that down."""
    program, *arguments = shlex.split(line, comments=True)
    if program != "make":
        assert program == ".venv/bin/paralab"
        return [arguments]
    (folder / "paralab").write_text('#!/bin/sh\necho "$@" >> calls\n')
    (folder / "paralab").chmod(0o755)
    (folder / "calls").write_text("")
    make = ["make", "-f", ROOT / "Makefile", f"BIN={folder}", "READY=", *arguments]
    subprocess.run(make, check=True, env={"PATH": "/usr/bin:/bin"})
    return [call.split() for call in (folder / "calls").read_text().splitlines()]


def test_the_commands_and_the_program_run(tiny, marian, paralab_command, monkeypatch, tmp_path):
    pairs = [cluster[:2] for cluster in build_sample().train[:200]]
    rows = [f"{n}\t{2 * n}\t{2 * n + 1}\t{a}\t{b}\t1\n" for n, (a, b) in enumerate(pairs)]
    quora = tmp_path / "quora_duplicate_questions.tsv"
    quora.write_text("".join(["id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n", *rows]))
    monkeypatch.setattr("paralab.data.corpora.download", lambda *_, **__: quora)
    monkeypatch.setattr("paralab.methods.GENERAL", tmp_path / "small")  # its base has 3 GB
    small = FineTune(marian.back, decoding={"search.width": 2})
    small.prepare(ParaphraseDataModule(build_sample()))
    small.save(tmp_path / "small")
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    shutil.copy(ROOT / "data" / "requests.csv", "data")
    set2seq = f"--translator.model {marian.model} --translator.back {marian.back} --stage.steps 5"
    brief = "--network.width 16 --valid_items 4 --report_items 20 --report_preset fast"
    smaller = {
        "ruler": [*tiny("unused")[6:], "--beta.pretrained", "null", "--report_items", "20"],
        "set2seq": f"{set2seq} {brief} --wandb.mode disabled".split(),
    }

    lines = [line for block in blocks("sh") for line in block.splitlines() if line]
    assert "make test" in map(str.strip, (line.split("#")[0] for line in lines))
    for line in (line for line in lines if not line.startswith("make test")):
        for call in paralab_calls(line, tmp_path):
            result = paralab_command(*call, *smaller.get(call[1], []))
            assert result.status == 0 and (result.out or "--out" in call), f"{line}\n{result.err}"
            assert ("clusters to train on" in result.err) == ("data/quora" in call)
            if call[0] == "train":  # as it would be named without the flags for size
                name = f"{call[1]}-{Path(call[-1]).name if '--data' in call else 'sample'}"
                next(Path("runs").glob(f"{name}-*")).rename(Path("runs", name))
    assert {run.name for run in Path("runs").iterdir()} >= {"ruler-sample", "set2seq-sample"}
    assert Path("more.csv").exists() and Path("report.html").exists()
    monkeypatch.setattr("pytorch_lightning.Trainer", partial(Trainer, max_steps=1))
    for program in blocks("python"):
        exec(program, {})
    assert Path("my-ruler", "rules.txt").exists()


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in PAGES:
        # In code, [text](name) is a slot.
        prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]+`", "", page.read_text(encoding="utf-8"))
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", prose):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page}: {link}"


def test_make_passes_flags_to_prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "make dataset DATASET=custom RAW=a.csv PREPARE='--columns A B'"
    assert paralab_calls(line, tmp_path) == [
        shlex.split("prepare custom --raw a.csv --columns A B")
    ]


def test_make_passes_a_users_recipe_for_the_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "make train-ruler DATASET=custom"
    assert paralab_calls(line, tmp_path)[-1] == shlex.split("train ruler --data data/custom")
    Path("experiments").mkdir()
    Path("experiments/ruler-custom.yaml").touch()
    assert paralab_calls(line, tmp_path)[-1][-2:] == ["--config", "experiments/ruler-custom.yaml"]
