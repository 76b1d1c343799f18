import pytest

from paralab.inference.checks import Guard
from paralab.inference.selection import Candidate, Draw, first_kept, load_selector, rank, unranked
from paralab.inference.settings import SELECTOR, SelectionSettings

SOURCE = "how do i learn go in oslo ?"


def chosen(*candidates, references=None, source=SOURCE, keep=(), **settings):
    def rarity(word):
        return 1.0 if word in ("learn", "go", "oslo") else 0.05

    offered = [Candidate(*candidate) for candidate in candidates]
    draw = Draw(offered, references or [candidate.text for candidate in offered])
    ranked = rank(source, draw, Guard(source, keep), rarity, SelectionSettings(**settings))
    assert all(0 <= candidate.score <= 1 for candidate in ranked)
    return [(candidate.text, candidate.rule) for candidate in ranked]


def test_punctuation_alone_makes_neither_a_paraphrase_nor_a_second_one():
    assert chosen(
        ("How do I learn go , in oslo", 0.9, None),
        ("how can i learn go in oslo ?", 0.5, None),
        ("how can i learn go in oslo ?", 0.45, "rule"),
        ("how can i learn go in oslo", 0.4, None),
    ) == [("how can i learn go in oslo ?", "rule")]


def test_another_sign_makes_another_sentence_and_no_paraphrase():
    assert chosen(("is x 5 ?", 0.9), source="is x -5 ?") == []
    offered = [Candidate(text, 0.5) for text in ("Why C?", "why c", "Why C++?", "Why C#?")]
    found = unranked("why C#", Draw(offered, []), Guard("why C#"), 4)
    assert [candidate.text for candidate in found] == ["Why C?", "Why C++?"]


def test_losing_rare_words_is_worse_than_losing_common_ones():
    candidates = [("how can i learn ?", 0.9), ("learn go in oslo how ?", 0.1)]
    assert chosen(*candidates, min_faithfulness=0.5) == [("learn go in oslo how ?", None)]


def test_the_dial_goes_from_near_to_far():
    near, middle, far = [
        "how can i learn go in oslo ?",
        "how does one learn go in oslo ?",
        "where in oslo is go taught ?",
    ]
    candidates = [(near, 0.5), (middle, 0.5), (far, 0.5)]
    firsts = [
        chosen(*candidates, references=[near, near, middle], novelty=dial)[0][0]
        for dial in (0, 0.5, 1)
    ]
    assert firsts == [near, middle, far]


def test_the_candidate_that_the_references_agree_with_wins():
    first, second = "how does one learn go in oslo ?", "how would you learn go in oslo ?"
    for liked in (first, second):
        assert chosen((first, 0.5), (second, 0.5), references=[liked])[0][0] == liked


def test_of_equals_the_likelier_wins():
    texts = "how does one learn go in oslo ?", "how would you learn go in oslo ?"
    for likelier, other in (texts, texts[::-1]):
        assert chosen((likelier, 0.6), (other, 0.5))[0][0] == likelier


def test_the_sources_capitals_are_put_back():
    found = chosen(("can an Iphone run LINUX?", 0.5), source="Does Linux run on an iPhone?")
    assert found == [("Can an iPhone run Linux?", None)]


@pytest.mark.parametrize(
    "rest",
    [
        "get a U.S. visa?",
        "use .gitignore or `f().g`?",
        "tell us if the US is big?",
        "open www.a.b/s?q=b",
    ],
)
def test_capitals_that_are_right_stay(rest):
    assert chosen((f"how can I {rest}", 0.5), source=f"How do I {rest}") == [
        (f"How can I {rest}", None)
    ]


def test_a_hyphen_or_a_space_makes_no_paraphrase():
    assert chosen(("what 's cheap-tea", 0.5), source="what's cheap tea") == []


def test_a_forced_draft_is_checked_only_for_kept_phrases():
    forced = ("do not learn go in oslo", 0.1, "rule", "forced")
    assert chosen(("how does one learn go in oslo ?", 0.9), forced)[0] == (forced[0], "rule")
    assert chosen(forced, keep=["How do"]) == []


def test_without_selection_a_copy_leaves_a_gap():
    draw = Draw([Candidate("why", 0.2), Candidate(SOURCE, 0.9), Candidate("how", 0.1)], [])
    assert unranked(SOURCE, draw, Guard(SOURCE), 1) == []
    assert unranked(SOURCE, draw, Guard(SOURCE), 2) == [Candidate("why", 0.2)]


@pytest.mark.parametrize(("checks", "expected"), [(3, ["same 1", "same 2"]), (2, [])])
def test_both_directions_are_checked_in_order_and_no_further_than_needed(checks, expected):
    asked = []

    def entails(pairs):
        asked.extend(pairs)
        return [float(first != "less" and second != "more") for first, second in pairs]

    ranked = [Candidate(text, 0.5) for text in ["less", "more", "same 1", "same 2", "same 3"]]
    [kept] = first_kept(["source"], [ranked], 2, entails, SelectionSettings(checks=checks))
    assert [candidate.text for candidate in kept] == expected
    assert not any("same 3" in pair for pair in asked)


def test_the_real_selector_refuses_a_change_of_meaning():
    texts = ["How do I gain weight?", "How do I lose weight in a week?", "How can I lose weight?"]
    ranked = [[Candidate(text, 0.5) for text in texts]]
    found = first_kept(
        ["How do I lose weight?"], ranked, 3, load_selector(SELECTOR), SelectionSettings()
    )
    assert found == [ranked[0][2:]]
