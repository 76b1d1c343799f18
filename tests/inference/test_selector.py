import json

import pytest

import paralab
from paralab.errors import ParalabError
from paralab.inference.selector import load_selector
from paralab.inference.settings import SELECTOR, SelectionSettings
from paralab.models.pretrained import CLASSIFIER, Pretrained, save_pretrained

HOT = "Why is hot water heavier than cold?"
SOUND = [
    ("How do I lose weight?", "How can I lose weight?"),
    ("The meeting was put off until Friday.", "The meeting was postponed until Friday."),
    ("Book a table for 4 in NY.", "Reserve a table for four in New York."),
    ("I lost my card.", "I lost my card."),
]
WRONG = [
    (HOT, "Why is hot water more powerful than cold?", "something else"),
    ("How do I lose weight?", "How do I lose weight in a week?", "something else"),
    ("How do I lose weight?", "How can I losing weight?", "ungrammatical"),
    ("I have an apple.", "I have a apple.", "wrong article"),
    ("Which is the best biography?", "Which is the best biographie?", "not an English word"),
    ("Book a table for 4.", "Reserve a table for five.", 'loses "4"'),
    ("Is it late?", "", "no words"),
    ("Is it late?", "late " * 300, "1,000 characters"),
]


def test_check_accepts_what_is_sound_and_says_why_not_of_the_rest():
    sources, outputs, reasons = zip(*[(*pair, None) for pair in SOUND], *WRONG, strict=True)
    checks = list(paralab.check(sources, outputs))
    assert [c.accepted for c in checks] == [reason is None for reason in reasons]
    assert all(why in c.reason for c, why in zip(checks, reasons, strict=True) if why)
    assert max(c.score for c in checks if c.reason) < min(c.score for c in checks if c.accepted)


@pytest.mark.parametrize(
    "texts", [("a b", "a c"), (["a b"], []), (["a b"], [None]), (["a"], ["b"], [""])]
)
def test_check_wants_two_lists_of_one_length_and_no_blank_phrase(texts):
    with pytest.raises(ParalabError):
        list(paralab.check(*texts))


def test_the_command_writes_a_line_for_each_pair(paralab_command, tmp_path):
    (table := tmp_path / "pairs.csv").write_text(
        "source,output\nHow do I lose weight?,How can I lose weight?\nIs it late?,It is late.\n"
    )
    files = ["--sources", table, "--outputs", table]
    result = paralab_command("check", *files, "--format", "jsonl")
    first, second = map(json.loads, result.out.splitlines())
    assert list(first) == ["source", "output", "accepted", "score", "reason"]
    assert (first["accepted"], first["reason"], second["accepted"]) == (True, None, False)
    assert "Accepted 1 of 2" in result.err
    assert 'refused: it loses "How do"' in paralab_command("check", *files, "--keep", "how do").out


@pytest.mark.parametrize(
    ("source", "output", "keep"),
    [
        ("Book a table for 4.", "Reserve a table for four.", ["4"]),
        ("Book a table in NY.", "Reserve a table in New York.", ["in NY"]),
        ("Ship it to the US.", "Send it to us.", []),
        ("Ship it to the US.", "Send it to the United Arab Emirates.", []),
        ("Ship it to the UK.", "Send it to Ukraine.", []),
    ],
)
def test_another_spelling_hides_no_change(source, output, keep):
    [found] = paralab.check([source], [output], keep)
    assert not found.accepted


def test_check_reads_past_slots_and_refuses_a_changed_one():
    source = "Book a table in [Oslo](city)."
    outputs = ["Reserve a table in [Oslo](city).", "Reserve a table in [Oslo](ville)."]
    kept, changed = paralab.check([source] * 2, outputs)
    assert kept.accepted and changed.reason == "it loses the slot [Oslo](city)"


def test_check_takes_another_bar():
    [usual], [strict] = (paralab.check(*zip(SOUND[1]), min_score=bar) for bar in (0.75, 1))
    assert (usual.accepted, strict.accepted, strict.score) == (True, False, usual.score)
    with pytest.raises(ParalabError, match="min_score must be from 0 to 1"):
        paralab.check(*zip(SOUND[1]), min_score=75)


def test_a_copy_of_the_default_selector_is_known_by_its_weights(tmp_path):
    source, pairs = Pretrained.find(SELECTOR), [pair[:2] for pair in WRONG[:3]]
    save_pretrained(source.model(CLASSIFIER), source.tokenizer(), tmp_path)
    copy, public = (load_selector(name) for name in (str(tmp_path), SELECTOR))
    assert copy(pairs, SelectionSettings()) == public(pairs, SelectionSettings())


def test_any_other_selector_must_find_entailment_both_ways(selector, monkeypatch):
    monkeypatch.setattr(
        "paralab.models.pretrained.Entailment.__call__",
        lambda _, pairs: [0.9 if len(first) >= len(second) else 0.1 for first, second in pairs],
    )
    pairs = [("a big cat", "a cat"), ("a cat", "a big cat"), ("a big cat", "a fat cat")]
    found = load_selector(str(selector))(pairs, SelectionSettings())
    assert [rating.fault is None for rating in found] == [False, False, True]
