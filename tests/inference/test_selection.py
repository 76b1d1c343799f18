from collections import Counter

import pytest

from paralab.inference.guard import Guard
from paralab.inference.selection import Candidate, Draw, Ranking, rank, selected, unranked
from paralab.inference.selector import Rating
from paralab.inference.settings import SelectionSettings

SOURCE = "how do i learn go in oslo ?"


def chosen(*candidates, references=None, source=SOURCE, keep=(), **settings):
    def rarity(word):
        return 1.0 if word in ("learn", "go", "oslo") else 0.05

    offered = [Candidate(*candidate) for candidate in candidates]
    draw = Draw(offered, references or [candidate.text for candidate in offered])
    ranked = rank(source, draw, Guard(source, keep), rarity, SelectionSettings(**settings))[0]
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
    found = unranked("why C#", Draw(offered, []), Guard("why C#"), 4).candidates
    assert [candidate.text for candidate in found] == ["Why C?", "Why C++?"]


def test_losing_rare_words_is_worse_than_losing_common_ones():
    candidates = [("how can i study ?", 0.9), ("learn go in oslo how ?", 0.1)]
    assert chosen(*candidates, min_faithfulness=0.5) == [("learn go in oslo how ?", None)]


def test_the_dial_goes_from_near_to_far():
    near, middle, far = [
        "how can i learn go in oslo ?",
        "how could one learn go in oslo ?",
        "where in oslo is go taught ?",
    ]
    candidates = [(near, 0.5), (middle, 0.5), (far, 0.5)]
    firsts = [
        chosen(*candidates, references=[near, near, middle], novelty=dial)[0][0]
        for dial in (0, 0.25, 1)
    ]
    assert firsts == [near, middle, far]


def test_the_candidate_that_the_references_agree_with_wins():
    first, second = "how could one learn go in oslo ?", "how would one learn go in oslo ?"
    for liked in (first, second):
        assert chosen((first, 0.5), (second, 0.5), references=[liked])[0][0] == liked


def test_of_equals_the_likelier_wins():
    texts = "how could one learn go in oslo ?", "how would one learn go in oslo ?"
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


def test_no_word_is_put_into_a_candidate():
    assert chosen(("How can one lose a kg?", 0.5), source="How can I lose 1 kg?") == []
    forced = ("Is the United States big?", 1.0, "rule", "forced")
    assert chosen(forced, source="Is the US big?") == [(forced[0], "rule")]


def test_a_hyphen_or_a_space_makes_no_paraphrase():
    assert chosen(("what 's cheap-tea", 0.5), source="what's cheap tea") == []


def test_words_that_are_only_added_or_dropped_make_no_paraphrase():
    source, moved = "Has he ever openly lied to us?", "Has he ever lied to us openly?"
    texts = "Has he ever lied to us?", "Has he really ever openly lied to us?", moved
    assert chosen(*((text, 0.5) for text in texts), source=source) == [(moved, None)]


def test_a_forced_draft_is_checked_only_for_kept_phrases():
    forced = ("do not learn go in oslo", 0.1, "rule", "forced")
    assert chosen(("how could one learn go in oslo ?", 0.9), forced)[0] == (forced[0], "rule")
    assert chosen(forced, keep=["How do"]) == []


def test_without_selection_a_copy_leaves_a_gap():
    draw = Draw([Candidate("why", 0.2), Candidate(SOURCE, 0.9), Candidate("how", 0.1)], [])
    assert unranked(SOURCE, draw, Guard(SOURCE), 1).candidates == []
    assert unranked(SOURCE, draw, Guard(SOURCE), 2).candidates == [Candidate("why", 0.2)]


def select(candidates, scores, n=1, **settings):
    def selector(pairs, _):
        return [Rating(scores[o], None if scores[o] > 0.5 else "it differs") for _, o in pairs]

    ranking = Ranking([Candidate(*candidate) for candidate in candidates], Counter())
    return selected(["source"], [ranking], n, selector, SelectionSettings(**settings))[0]


def test_a_surer_candidate_comes_before_a_worthier_one_and_worth_orders_equals():
    scores = {"wrong": 0.2, "doubtful": 0.8, "sure": 0.95, "as sure": 0.95}
    kept = select(zip(scores, [0.9, 0.8, 0.3, 0.4], strict=True), scores)
    assert [c[:2] for c in kept.candidates] == [
        ("as sure", 0.95),
        ("sure", 0.95),
        ("doubtful", 0.8),
    ]
    assert kept.faults == {"it differs": 1}


def test_the_dial_lets_worth_count_for_more():
    candidates, scores = [("bold", 0.8), ("safe", 0.2)], {"bold": 0.85, "safe": 0.93}
    firsts = [select(candidates, scores, novelty=dial).candidates[0].text for dial in (0.5, 1)]
    assert firsts == ["safe", "bold"]


@pytest.mark.parametrize(("n", "read"), [(1, 3), (2, 4)])
def test_the_selector_reads_its_checks_or_twice_what_is_wanted(n, read):
    scores = dict.fromkeys("abcdef", 0.9)
    assert len(select([(text, 0.5) for text in scores], scores, n, checks=3).candidates) == read


def test_a_users_rule_stays_first_and_a_forced_one_is_never_refused():
    candidates = [("forced", 0.1, "rule", "forced"), ("sure", 0.9)]
    kept = select(candidates, {"forced": 0.2, "sure": 0.95})
    assert [c[:2] for c in kept.candidates] == [("forced", 0.2), ("sure", 0.95)]


def test_a_users_rule_has_a_lower_bar_than_the_best_of_many():
    def selector(pairs, settings):
        return [Rating(0.8, "it differs" if settings.min_score > 0.8 else None) for _ in pairs]

    ranking = Ranking([Candidate("own", 0.1, "rule", "favoured"), Candidate("drawn", 1)], Counter())
    [kept] = selected(["source"], [ranking], 2, selector, SelectionSettings())
    assert [c.text for c in kept.candidates] == ["own"]


def test_where_nothing_passes_the_reasons_are_given():
    source, texts = "I have an apple.", ["I have a apple.", "I've the apples.", "I own a apple."]
    draw = Draw.of([Candidate(text, 0.9) for text in texts])
    why = rank(source, draw, Guard(source), lambda word: 1.0, SelectionSettings()).outcome(1)
    assert "2 because it is hardly more than a copy" in why and "wrong article" in why
