import json

import pytest

import paralab
from paralab.ruler.phrase import PhraseRule, parse_rule
from paralab.ruler.rewriter import Rewriter
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import RewritingSettings
from paralab.text.words import split_words


def alone(*lines, **decoding):
    return Rewriter(Rulebook(lines), decoding=RewritingSettings(rules_alone=True, **decoding))


def first(model, text, **options):
    [found] = model.paraphrase([text], **options)
    return found[0].text if found else None


@pytest.mark.parametrize(
    ("rule", "text", "output"),
    [
        ("to buy a ~> to purchase a", "I want to buy a Fiat.", "I want to purchase a Fiat."),
        ("to buy a ~> to purchase a", "It was a good buy.", None),
        ("big ~> large", "Big cats eat big meals!", "Large cats eat large meals!"),
        ("big ~> enormous", "It is a big cat.", "It is an enormous cat."),
        ("enormous ~> huge", "An enormous cat sat down.", "A huge cat sat down."),
        ("big ~> large", "Was the Big Bang big?", "Was the Big Bang large?"),
        ("big ~> large", "Call `big(x)` on a big list.", "Call `big(x)` on a large list."),
        ("big ~> large", 'Is "a big deal" big?', 'Is "a big deal" large?'),
        ("big ~> large", "It's big, isn't it?", "It's large, isn't it?"),
        ("big ~> large", "It is bigger.", None),
        ("i must ~> i have to", "Now I must go.", "Now I have to go."),
        ("it is ~> it 's", "Now it is late.", "Now it's late."),
        ("it is ~> it 's", "I know what it is.", None),
        ("it 's ~> it is", "Now it's been sold.", None),
        ("he 's ~> he is", "Now he's never been here.", None),
        ("you must ~> you have to", "Then you must not go.", None),
        ("love ~> really love", "I love cats.", "I really love cats."),
        ("a very ~> a", "It is a very old car.", "It is an old car."),
        ("big ~> large", "I saw Big again.", None),
        ("very good ~> good", "It is very good.", "It is good."),
    ],
)
def test_a_phrase_changes_wherever_it_stands_but_not_in_a_name(rule, text, output):
    assert first(alone(f"{rule} :: 0.5"), text) == output


def test_a_users_rule_may_take_a_whole_name_but_no_part_of_one():
    model = Rewriter(Rulebook([]), decoding=RewritingSettings())
    text, rules = "Is Big Ben as big as 2 houses?", ["big ~> large", "2 ~> two"]
    found = model.paraphrase([text], n=2, preset="fast", rules=rules)[0]
    assert {p.text for p in found} == {
        "Is Big Ben as large as 2 houses?",
        "Is Big Ben as big as two houses?",
    }
    assert first(alone(), text, rules=rules) == "Is Big Ben as large as two houses?"


def test_a_contraction_is_a_last_resort_and_stands_alone():
    model = alone("big ~> large :: 0.5", "it is ~> it 's :: 0.1")
    [found] = model.paraphrase(["Now it is big."], n=5)
    assert [p.text for p in found] == ["Now it is large.", "Now it's big."]


def test_a_phrase_to_keep_stays_and_the_rest_changes():
    model = alone("big ~> large :: 0.5")
    assert first(model, "Is big data a big deal?", keep=["big data"]) == "Is big data a large deal?"


BOOK = [
    "how do i $1 -> what is the best way to $1 :: 0.9",
    "how do i $1 -> how can i $1 :: 0.8",
    "buy ~> purchase :: 0.7",
    "purchase ~> acquire :: 0.6",
    "the best ~> the top :: 0.5",
    "cheap ~> inexpensive :: 0.4",
    "car ~> vehicle :: 0.3",
]


def test_several_rules_rewrite_one_sentence_and_are_all_named():
    [[found, second]] = alone(*BOOK).paraphrase(["How do I buy a cheap car?"], n=2)
    assert found.text == "What is the best way to purchase an inexpensive car?"
    assert found.rule == (
        "how do i $1 -> what is the best way to $1 :: buy ~> purchase :: cheap ~> inexpensive"
    )
    assert second.text == "How can I purchase an inexpensive car?"


def test_together_limits_them():
    assert first(alone(*BOOK, together=1), "Can we buy a car?") == "Can we purchase a car?"


def test_no_rule_changes_what_another_wrote():
    model = alone("i ~> one :: 0.9", "how do $1 now -> $1 today :: 0.8", "do one ~> can one :: 0.7")
    assert first(model, "How do I go now") == "One go today"
    assert first(alone("do ~> can :: 0.9", "how can $1 -> $1 :: 0.8"), "how do we go") == (
        "how can we go"
    )


def test_only_one_rule_over_the_whole_sentence_applies():
    model = alone("how do i $1 -> how can i $1 :: 0.9", "$1 fast ? -> $1 quickly ? :: 0.8")
    [found] = model.paraphrase(["How do I run fast?"], n=5)
    assert [p.text for p in found] == ["How can I run fast?", "How do I run quickly?"]


def test_a_banned_rule_is_left_out_and_the_others_apply():
    output = first(alone(*BOOK), "Can we buy a car?", ban_rules=["buy ~> purchase"])
    assert output == "Can we buy a vehicle?"


def test_a_forced_phrase_rule_need_not_be_in_the_rulebook():
    model = Rewriter(Rulebook(BOOK), decoding=RewritingSettings())
    output = first(model, "Can we buy a car?", preset="fast", rules=["a car ~> some wheels"])
    assert output == "Can we buy some wheels?"


@pytest.mark.parametrize(
    ("rule", "output", "follows"),
    [
        ("buy ~> purchase", "where can i purchase one", True),
        ("buy ~> purchase", "where can i get one", False),
        ("buy ~> purchase", "where can i buy one", False),
        ("buy ~> go and buy", "where can i go and buy one", True),
        ("i buy ~> buy", "where to buy one", True),
        ("buy ~> one", "where can i get one", False),
        ("sell ~> purchase", "where can i purchase one", False),
    ],
)
def test_a_phrase_rule_is_credited_only_with_its_own_change(rule, output, follows):
    source = split_words("where do i buy one")
    assert PhraseRule.parse(rule).explains(source, split_words(output)) is follows


@pytest.mark.parametrize(
    ("line", "cause"),
    [("a ~> ", "two phrases"), ("a ~> b ~> c", "two phrases"), ("$1 a ~> b", "->")],
)
def test_a_bad_phrase_rule_is_explained(line, cause):
    with pytest.raises(paralab.ParalabError, match=cause):
        Entry.parse(line)


def test_a_line_that_was_a_rule_in_format_1_is_still_that_rule():
    assert parse_rule("buy -> purchase").transform(split_words("we buy it")) is None
    assert parse_rule("a ~> b -> c") == Rule(("a", "~", ">", "b"), ("c",))


def test_a_rulebook_of_both_kinds_is_saved_and_loaded(tmp_path):
    model = alone(*BOOK, "buy -> purchase :: 0.1")
    model.save(tmp_path / "model", "rules", "nothing")
    assert paralab.load(tmp_path / "model").rules.entries == model.rules.entries


def test_the_shipped_rules_reword_general_text_and_can_be_listed(paralab_command):
    text = "Nobody took part, even though the prize was enormous."
    result = paralab_command("paraphrase", "rules", text, "--preset=fast", "--format=jsonl")
    [found] = json.loads(result.out)["paraphrases"]
    listed = paralab_command("rules", "rules", "--match", text).out
    assert found["text"] != text
    assert all(rule in listed for rule in found["rule"].split(" :: "))
    assert not any(entry.example for entry in paralab.load("rules").rules)
