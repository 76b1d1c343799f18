import re

import pytest

from paralab.errors import ParalabError
from paralab.evaluation import judges
from paralab.evaluation.evaluate import score_records
from paralab.evaluation.results import Record


@pytest.mark.parametrize(
    ("output", "reworded"),
    [("HOW do I swim!", False), ("How can I swim?", True), ("How do I swim well?", False)],
)
def test_reworded_takes_a_quarter_of_the_longer_side(output, reworded):
    assert judges.is_reworded("How do I swim?", output) is reworded


def test_good_needs_all_three(monkeypatch):
    outputs = ["fine", "one way", "Clumsy", "source"]
    losses = {"source": 4.0, "fine": 4.5, "one way": 1.0, "clumsy": 4.6}
    monkeypatch.setattr(judges, "token_losses", lambda texts: losses)
    monkeypatch.setattr(
        judges, "entailments", lambda pairs: {p: 0.4 if p[0] == "one way" else 0.6 for p in pairs}
    )
    records = judges.judged([Record("source", [{"text": text}], ["x"]) for text in outputs])
    failed = [[name for name, passed in r.verdict.items() if not passed] for r in records]
    assert failed == [[], ["kept", "good"], ["fluent", "good"], ["reworded", "good"]]
    scores = score_records(records, "hrq")
    assert (scores["kept"], scores["good"], scores["intervals"]["good"][0]) == (75, 25, 0)


def test_outputs_are_saved_even_if_a_judge_fails(monkeypatch, paralab_command, tmp_path):
    monkeypatch.setattr(judges, "LANGUAGE_MODEL", str(tmp_path))
    files = []
    for role, verb in {"sources": "do", "outputs": "can", "references": "should"}.items():
        (path := tmp_path / f"{role}.txt").write_text(f"How {verb} I swim?\n")
        files += [f"--{role}", path]
    result = paralab_command("score", *files, "--judge", "--out", tmp_path / "out")
    assert result.status == 1 and "Cannot load the model" in result.err
    assert (tmp_path / "out" / "test-outputs.jsonl").is_file()


def test_the_judges_are_pinned_and_no_revision_of_one_may_select():
    for name in (judges.ENTAILMENT_MODEL, judges.LANGUAGE_MODEL):
        assert re.fullmatch(r".+@[0-9a-f]{40}", name)
    for name in ("facebook/bart-large-mnli", "facebook/bart-large-mnli@main"):
        with pytest.raises(ParalabError, match="judge of meaning"):
            judges.refuse_as_selector(name)
