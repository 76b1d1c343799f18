"""Folders as format 1 wrote them. Never write these fixtures again: add a new format's beside them.

The models are tiny ones of the synthetic sample, and most of what they write is nonsense.
"""

import json
import shutil
from pathlib import Path

import pytest

import paralab
from paralab.data.dataset import Dataset

FOLDER = Path(__file__).parent / "fixtures" / "format-1"
QUESTION = "Is it hard to play jazz piano?"
# How each one's first output begins, and its probability per token.
MODELS = {
    "ruler": ("Would it be tough to play jazz piano?", 0.97),
    "ruler-fine-tuned": ("Would it be tough to", 0.38),
    "set2seq": ("Is it hard to t", 0.64),
    "translator": ("Is it hard to t", 0.78),
}


def test_the_dataset_opens_whole():
    dataset = Dataset.load(FOLDER / "dataset")
    assert [own["sentences"] for own in dataset.counts.values()] == [57, 6, 9]
    assert (dataset.label, dataset.test[0][0]) == ("sample (synthetic)", QUESTION)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_opens_and_writes_what_it_did(name):
    model = paralab.load(FOLDER / name)
    [[first, *_]] = model.paraphrase([QUESTION], 2, preset="paper")
    assert first.text.startswith(MODELS[name][0])
    assert first.score == pytest.approx(MODELS[name][1], abs=0.05)
    assert not name.startswith("ruler") or len(model.rules.entries) == 116


def test_a_rules_stored_figure_is_not_passed_off_as_its_generalisability(paralab_command, tmp_path):
    folder = shutil.copytree(FOLDER / "ruler", tmp_path / "ruler")
    with (folder / "rules.txt").open("a") as file:
        file.write("why $1 -> how come $1 :: 1.0 :: 1.0 :: 9\nwho $1 -> which man $1\n")
    entries = paralab.load(folder).rules.entries
    assert {entry.generalisability for entry in entries} == {None}
    assert [entry.is_users for entry in entries[:2]] == [False, True]
    listed = paralab_command("rules", folder).out.splitlines()
    assert listed[3].split()[:3] == ["0.2943", "126", "$1"]
    listed = paralab_command("rules", folder, "--format", "jsonl").out.splitlines()
    assert json.loads(listed[2]).items() >= {"generalisability": None, "support": 126}.items()


@pytest.mark.parametrize("name", MODELS)
def test_any_damaged_file_gets_a_message(name, tmp_path):
    folder = shutil.copytree(FOLDER / name, tmp_path / name)
    # A text file is the user's to edit, and transformers does without a generation_config.json.
    for path in sorted([*folder.rglob("*.json"), *folder.rglob("*.safetensors")]):
        if path.name != "generation_config.json":
            whole = path.read_bytes()
            path.write_bytes(whole[: len(whole) // 2])
            with pytest.raises(paralab.ParalabError, match=str(folder)):
                paralab.load(folder).paraphrase([QUESTION], preset="paper")
            path.write_bytes(whole)
