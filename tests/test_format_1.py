"""Folders as format 1 wrote them. Never write these fixtures again: add a new format's beside them.

The models are tiny ones of the synthetic sample, and most of what they write is nonsense.
"""

import json
import shutil
from pathlib import Path

import pytest

import paralab
from paralab.data.dataset import Dataset
from paralab.evaluation.protocols import PROTOCOLS, score

FOLDER = Path(__file__).parent / "fixtures" / "format-1"
QUESTION = "Is it hard to play jazz piano?"
MODELS = ["ruler", "ruler-fine-tuned", "set2seq", "translator"]
# What they write for the dataset's held-out inputs in float32, and the scores of that. Only a
# change that is meant to alter the outputs may touch this file.
PINNED = FOLDER.with_name("format-1-outputs.json")


def outputs_and_scores(name, preset):
    dataset = Dataset.load(FOLDER / "dataset")
    sources, references = zip(*((c[0], c[1:]) for c in dataset.valid + dataset.test), strict=True)
    model = paralab.load(FOLDER / name, {"precision": "float32"})
    found = model.paraphrase(sources, 2, preset=preset)
    best = [paraphrases[0].text if paraphrases else "" for paraphrases in found]
    scores = {protocol: score(best, sources, references, protocol) for protocol in PROTOCOLS}
    return {
        "outputs": [[[p.text, p.rule] for p in paraphrases] for paraphrases in found],
        "ranks": [round(p.score, 5) for paraphrases in found for p in paraphrases],
        "scores": {
            f"{protocol} {figure}": round(scored[figure], 6)
            for protocol, scored in scores.items()
            for figure in scored["intervals"]
        },
    }


def test_the_dataset_opens_whole():
    dataset = Dataset.load(FOLDER / "dataset")
    assert [own["sentences"] for own in dataset.counts.values()] == [57, 6, 9]
    assert (dataset.label, dataset.test[0][0]) == ("sample (synthetic)", QUESTION)


@pytest.mark.parametrize("preset", ["paper", "fast", "best"])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_writes_and_scores_what_it_did(name, preset):
    found, pinned = outputs_and_scores(name, preset), json.loads(PINNED.read_bytes())[name][preset]
    assert found["outputs"] == pinned["outputs"]
    assert found["ranks"] == pytest.approx(pinned["ranks"], abs=1e-3)
    assert found["scores"] == pytest.approx(pinned["scores"], abs=1e-5)


@pytest.mark.parametrize("name", MODELS[:2])
def test_a_rulebook_opens_whole(name):
    assert len(paralab.load(FOLDER / name).rules.entries) == 116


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
