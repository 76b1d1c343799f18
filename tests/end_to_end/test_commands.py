import json
import random
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import paralab
from paralab.ruler.rule import Rule

QUESTION = "How do I repair my ThinkPad?"


def test_a_paraphrase_keeps_names_and_tells_its_rule(run):
    [found] = paralab.load(run).paraphrase([QUESTION], n=3)
    assert len({QUESTION, *(p.text for p in found)}) == 4
    assert all(p.text.endswith("repair my ThinkPad?") for p in found)
    assert 1 >= found[0].score >= found[1].score >= found[2].score > 0
    assert found[0].rule.startswith("how do")


def test_a_text_is_reworded_alike_alone_and_in_a_batch(run):
    texts = [QUESTION, "", "Is it hard to learn Old Norse as an adult?", "Should I sell my bike?"]
    model = paralab.load(run)
    together = [[p.text for p in own] for own in model.paraphrase(texts, n=2)]
    assert together == [[p.text for p in model.paraphrase([text], n=2)[0]] for text in texts]


def test_every_input_line_gets_an_answer_or_a_reason(run, paralab_command, tmp_path):
    odd = {
        "": "no words",
        "  \t": "no words",
        "How": "one word",
        "how do I " * 167: "501 words",
        "Как выучить японский язык?": "language",
        "日本語を学ぶには？": "language",
    }
    lines = [*odd, QUESTION]
    (tmp_path / "in.txt").write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    result = paralab_command("paraphrase", run, "--input", tmp_path / "in.txt", "--format", "jsonl")
    answers = list(map(json.loads, result.out.splitlines()))
    assert [answer["source"] for answer in answers] == lines
    assert [len(answer["paraphrases"]) for answer in answers] == [0] * len(odd) + [1]
    assert set(answers[-1]["paraphrases"][0]) == {"text", "score", "rule"}
    for message, cause in zip(result.err.splitlines(), odd.values(), strict=True):
        assert cause in message


def test_rules_are_listed_best_first_with_examples(run, paralab_command):
    def listed(*flags):
        out = paralab_command("rules", run, "--format", "jsonl", *flags).out
        return list(map(json.loads, out.splitlines()))

    rules, matching = listed(), listed("--match", QUESTION)
    assert [rule["score"] for rule in rules] == sorted((r["score"] for r in rules), reverse=True)
    assert all(rule["example"]["draft"] != rule["example"]["source"] for rule in rules)
    assert 0 < len(matching) < len(rules)
    assert all("ThinkPad" in rule["example"]["draft"] for rule in matching)


def test_an_edited_rulebook_takes_effect(run, paralab_command, tmp_path):
    model = shutil.copytree(run / "model", tmp_path / "model")
    (model / "rules.txt").write_text("How do I $1? -> What should I do to $1?\n")
    out = paralab_command("paraphrase", model, "-n", 3, QUESTION, "--format", "list").out
    assert "What should I do to repair my ThinkPad?  [how do i $1 ? -> what should i do" in out


@pytest.mark.parametrize("preset", ["paper", "fast", "best"])
def test_a_forced_rule_is_followed_even_if_the_model_never_met_it(preset, run):
    rule = "how do i $1 ? -> what would a wizard do to $1 ?"
    found, unmatched = paralab.load(run).answers(
        [QUESTION, "Why is it?"], 3, preset=preset, rules=[rule]
    )
    assert found.paraphrases[0].text == "What would a wizard do to repair my ThinkPad?"
    assert {paraphrase.rule for paraphrase in found.paraphrases} == {rule}
    assert not unmatched.paraphrases and "no rule" in unmatched.shortfall


def test_rules_give_different_paraphrases_and_a_banned_one_gives_none(run):
    model = paralab.load(run)
    [found] = model.paraphrase([QUESTION], n=10)
    labelled = [p for p in found if p.rule]
    assert len({p.rule for p in labelled}) > 1
    [others] = model.paraphrase([QUESTION], n=10, ban_rules=[labelled[0].rule])
    assert others and labelled[0].text not in {p.text for p in others}


def test_rules_alone_give_their_drafts_and_need_no_generator(run):
    model = paralab.load(run, {"rules_alone": True})
    model.generator = None
    [found] = model.paraphrase([QUESTION], n=3)
    assert len({p.text for p in found}) == 3 and found[0].score >= found[1].score
    assert all(p.text == Rule.parse(p.rule).apply(QUESTION) for p in found)
    [others] = model.paraphrase([QUESTION], n=50, keep=["do I"], ban_rules=[found[0].rule])
    assert all("do I" in p.text and p.text != found[0].text for p in others)


def test_global_random_numbers_are_left_alone(run):
    before = torch.get_rng_state(), random.getstate()
    checked = paralab.load(run, {"search.temperature": 1.5})
    [found], [repeated] = (checked.paraphrase(["How do I fix my bike?"], 10, 1) for _ in range(2))
    assert found and found == repeated
    # The checks may leave every seed the same few outputs.
    model = paralab.load(run, {"search.temperature": 3.0, "selection.enabled": False})
    first, again, other = (model.paraphrase(["How do I fix my bike?"], 10, s) for s in (1, 1, 2))
    assert first == again != other
    assert torch.equal(before[0], torch.get_rng_state()) and before[1] == random.getstate()


def test_a_bad_line_of_the_rulebook_is_reported_by_number(run, paralab_command, tmp_path):
    model = shutil.copytree(run / "model", tmp_path / "model")
    (model / "rules.txt").write_text("# mine\nhow do i $1 -> how to $1\nwhy $1 -> how come $2\n")
    assert "line 3: $2 stands on the right" in paralab_command("paraphrase", model, QUESTION).err


def test_scores_say_which_preset_made_them(run, paralab_command, tmp_path):
    paralab_command("prepare", "sample", "--out", tmp_path / "data")
    for preset in ("paper", "fast"):
        flags = ["--limit", 8, "--preset", preset, "--out", tmp_path / f"run{preset[0]}"]
        assert preset in paralab_command("evaluate", run, "--data", tmp_path / "data", *flags).out
    rows = paralab_command("compare", tmp_path / "runp", tmp_path / "runf").out.splitlines()
    assert {("runp", "paper"), ("runf", "fast")} <= {tuple(row.split()[:2]) for row in rows}


def test_the_round_trip_needs_no_training_and_keeps_what_matters():
    needs = {
        "The C++ book costs $3.50 at the café.": r"C\+\+.*\$3\.50.*café",
        "Why isn't my card working in São Paulo?": r"(n't|not) .*São Paulo|São Paulo.* not ",
        "How do I fly from Paris to Rome?": r"from Paris.* to Rome|to Rome.* from Paris",
    }
    for answer in paralab.load("roundtrip").answers(needs, n=3):
        assert answer.paraphrases
        assert all(re.search(needs[answer.source], p.text) for p in answer.paraphrases)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "VERB"),
        ("train rulr", "no method 'rulr'"),
        ("train ruler --data absent", "not a prepared dataset"),
        ("train ruler --out .", "never overwritten"),
        ("paraphrase absent text", "no such folder"),
        ("paraphrase absent text --input file", "not both"),
        ("rules .", "no model.json"),
    ],
)
def test_a_mistake_gets_one_line(command, cause, paralab_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").touch()
    status, out, err = paralab_command(*command.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_standard_input_may_be_a_socket():
    model = Path(__file__).parents[1] / "fixtures/format-1/ruler"
    command = [
        sys.executable,
        "-m",
        "paralab",
        "paraphrase",
        model,
        "--preset=fast",
        "--format=jsonl",
    ]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b"How do I learn Go?\n")
        ours.shutdown(socket.SHUT_WR)
        done = subprocess.run(command, stdin=theirs, capture_output=True, check=True)
    assert json.loads(done.stdout)["source"] == "How do I learn Go?"
