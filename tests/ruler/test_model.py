import json
import shutil

import pytest
import torch

import paralab
from paralab.inference.generator import WordGenerator
from paralab.inference.selector import load_selector
from paralab.ruler.paraphraser import RulerParaphraser
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import RuleDecodingSettings
from paralab.text.words import split_words

RULE = Rule.parse("how do i $1 -> how can i $1")


@pytest.fixture
def model(network, vocabulary, size):
    generator, decoding = WordGenerator(network, vocabulary), RuleDecodingSettings(rules=2)
    return RulerParaphraser(vocabulary, size, generator, Rulebook([Entry(RULE)]), decoding=decoding)


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "run" / "model", "ruler", "sample")
    return tmp_path / "run" / "model"


def test_a_model_folder_stands_alone_and_reloads_whole(model, folder, tmp_path):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".md", ".safetensors", ".txt"}
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in folder.iterdir())
    loaded = paralab.load(shutil.move(folder, tmp_path / "elsewhere"))
    assert (loaded.size, loaded.decoding) == (model.size, model.decoding)
    assert loaded.rules.entries == model.rules.entries
    assert loaded.generator.vocabulary.spelling == model.vocabulary.spelling
    torch.testing.assert_close(
        loaded.generator.network.state_dict(), model.generator.network.state_dict()
    )


@pytest.mark.parametrize("name", ["model.json", "vocabulary.json", "weights.safetensors"])
def test_a_cut_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:50])
    with pytest.raises(paralab.ParalabError, match=name):
        paralab.load(folder.parent)


@pytest.mark.parametrize(
    "name", ["model.json", "vocabulary.json", "weights.safetensors", "rules.txt"]
)
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(paralab.ParalabError, match=name):
        paralab.load(folder)


@pytest.mark.parametrize(
    ("change", "cause"), [({"format_version": 3}, "Upgrade"), ({"method": "x"}, "no method 'x'")]
)
def test_a_folder_from_a_later_release_is_refused(folder, change, cause):
    card = folder / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(paralab.ParalabError, match=cause):
        paralab.load(folder)


@pytest.mark.parametrize(
    ("texts", "n", "cause"), [("text", 1, "list"), ([None], 1, "string"), (["a b"], 0, "1 to 50")]
)
def test_a_wrong_call_is_explained(model, texts, n, cause):
    with pytest.raises(paralab.ParalabError, match=cause):
        model.paraphrase(texts, n)


@pytest.mark.parametrize(
    ("output", "follows"),
    [
        ("how can i go to oslo", True),
        ("how can i get to oslo", True),
        ("how should i go to oslo", False),
        ("how can i leave", False),
        ("how can i go to oslo without ever paying", False),
    ],
)
def test_a_rule_is_credited_only_with_outputs_that_follow_it(output, follows):
    assert RULE.explains(split_words("how do i go to oslo"), split_words(output)) is follows


def test_a_rule_has_no_credit_for_a_form_that_the_source_had():
    rule, source = Rule.parse("what is the $1 -> what is $1"), split_words("what is the big idea")
    assert rule.explains(source, split_words("what is big idea"))
    assert not rule.explains(source, split_words("what is a big idea"))


def test_a_local_selector_is_copied_and_a_public_one_is_named(model, folder, selector, tmp_path):
    assert (
        "@"
        in json.loads((folder / "model.json").read_text())["settings"]["decoding"]["selection"][
            "selector"
        ]
    )
    model.decoding.selection.selector = str(shutil.copytree(selector, tmp_path / "mine"))
    model.save(tmp_path / "other", "ruler", "sample")
    shutil.rmtree(tmp_path / "mine")
    moved = shutil.move(tmp_path / "other", tmp_path / "moved")
    assert str(tmp_path) not in (moved / "model.json").read_text()
    selection = paralab.load(moved).decoding.selection
    assert load_selector(selection.selector)([("a", "b")], selection)


def test_a_rule_that_swaps_has_no_credit_where_nothing_moved():
    rule = Rule.parse("is $1 better than $2 -> is $2 worse than $1")
    source = split_words("is the big cat better than the big dog")
    assert not rule.explains(source, split_words("is the big cat worse than the big dog"))
    assert rule.explains(source, split_words("is a big dog worse than the big cat"))


def test_a_forced_rule_can_name_a_word_that_the_generator_never_sees(model):
    rules = ["open www.a.example $1 -> visit www.a.example $1"]
    [found] = model.paraphrase(["Open www.a.example in `f().g`"], preset="fast", rules=rules)
    assert found[0].text == "Visit www.a.example in `f().g`"


@pytest.mark.parametrize("end", ["", " ?"])
def test_a_placeholder_leaves_the_last_mark_at_the_end(model, end):
    rules = [f"what is $1 -> what does $1 mean{end}"]
    [found] = model.paraphrase(["What is entropy?"], n=5, preset="fast", rules=rules)
    assert found[0].text == "What does entropy mean?"
    assert all(p.text.count("?") == 1 for p in found)


def test_a_users_rule_may_change_more_words_than_fast_allows(model):
    model.rules = Rulebook([Entry.parse("how do i $1 -> how does one go about trying hard to $1")])
    [[first]] = model.paraphrase(["How do I swim?"], preset="fast")
    assert first.text == "How does one go about trying hard to swim?"


def test_a_ban_holds_for_a_rule_that_moves_the_last_mark(model):
    rule, texts = "how do i $1 -> $1 for beginners", ["How do I learn Python?"]
    model.rules, model.decoding.rules_alone = Rulebook([Entry(Rule.parse(rule))]), True
    assert model.paraphrase(texts)[0][0].text == "Learn Python for beginners?"
    assert model.paraphrase(texts, ban_rules=[rule]) == [[]]


def test_with_rules_first_the_generator_gets_only_what_they_leave(model, monkeypatch):
    asked, write = set(), model.generator.write

    def recorded(prompts, *rest):
        asked.update(prompt.source.text for prompt in prompts)
        return write(prompts, *rest)

    monkeypatch.setattr(model.generator, "write", recorded)
    model.decoding.rules_first = True
    [first], _ = model.paraphrase(["How do I swim?", "Is it hard to swim?"], preset="fast")
    assert (first.text, first.rule, asked) == (
        "How can I swim?",
        str(RULE),
        {"Is it hard to swim?"},
    )
    model.paraphrase(["How do I swim?"], preset="paper")
    assert "How do I swim?" in asked
