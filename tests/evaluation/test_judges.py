import json

import pytest

from paralab.errors import ParalabError
from paralab.evaluation import judges
from paralab.evaluation.evaluate import score_records
from paralab.evaluation.protocols import score
from paralab.evaluation.results import Record
from paralab.inference.selector import load_selector
from paralab.models.rater import Adapter


@pytest.mark.parametrize(
    ("output", "reworded"),
    [
        ("HOW do I ride a horse!", False),
        ("How did I ride the horses?", False),
        ("How do I ride a horse well?", False),
        ("How can one ride a horse?", True),
    ],
)
def test_reworded_takes_a_quarter_of_the_words_that_matter(output, reworded):
    assert judges.is_reworded("How do I ride a horse?", output) is reworded


def test_good_needs_all_three():
    outputs = {
        "He purchased a big house.": [],
        "He sold a small boat.": ["kept", "good"],
        "He bought a large house.": ["reworded", "good"],
    }
    source = "He bought a large house."
    records = judges.judged([Record(source, [{"text": text}], ["x"]) for text in outputs])
    assert [[k for k, passed in r.verdict.items() if not passed] for r in records] == [
        *outputs.values()
    ]
    [clumsy] = judges.verdicts([(source, "He purchased big the the house of.")])
    assert not (clumsy["fluent"] or clumsy["good"])
    scores = score_records(records, "hrq")
    assert (scores["kept"], scores["good"]) == pytest.approx((200 / 3, 100 / 3))
    plain = score(list(outputs), [source] * 3, [["x"]] * 3, "hrq")
    assert scores["signature"] == plain["signature"] + "|judges:2"


@pytest.fixture
def files(tmp_path):
    flags = ["--protocol", "hrq"]
    for role, verb in {"sources": "do", "outputs": "can", "references": "should"}.items():
        (path := tmp_path / f"{role}.txt").write_text(f"How {verb} I swim?\n")
        flags += [f"--{role}", path]
    return flags


def test_meaning_stands_beside_ibleu_unless_it_is_declined(paralab_command, files):
    assert paralab_command("score", *files).out.split("\n")[2].split()[:3] == ["iBLEU", "kept", "%"]
    assert "kept" not in paralab_command("score", *files, "--no-judge").out
    alone = json.loads(paralab_command("score", *files[:-2], "--format", "json").out)
    assert alone["kept"] == 100 and "ibleu" not in alone


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--judge"], 1)])
def test_outputs_are_scored_and_saved_even_if_the_judge_fails(
    flags, status, files, monkeypatch, paralab_command, tmp_path
):
    def offline():
        raise ParalabError("Cannot load the model.")

    monkeypatch.setattr(judges, "load_judge", offline)
    result = paralab_command("score", *files, *flags, "--out", tmp_path / "out")
    assert result.status == status and "Cannot load the model" in result.err
    assert "iBLEU" in result.out and "judges:" not in result.out
    assert (tmp_path / "out" / "test-outputs.jsonl").is_file()


def test_an_earlier_judges_verdicts_are_not_taken_for_this_ones(files, paralab_command, tmp_path):
    paralab_command("score", *files, "--no-judge", "--out", out := tmp_path / "out")
    record = json.loads((out / "test-outputs.jsonl").read_text())
    record["verdict"] = dict.fromkeys(["kept", "reworded", "fluent", "good"], False)
    (out / "test-outputs.jsonl").write_text(json.dumps(record))
    assert "kept" not in paralab_command("compare", out, "--no-judge").out
    assert "100.00" in paralab_command("compare", out).out.split("\nout ")[1].split()[2]


def test_the_judge_cannot_select():
    with pytest.raises(ParalabError, match="no label named entailment"):
        load_selector(Adapter.named("judge").card["base"])
