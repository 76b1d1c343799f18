import pytest

from paralab.data import ParaphraseDataModule
from paralab.data.dataset import Dataset
from paralab.ruler.alignment import proposals
from paralab.ruler.rulebook import Entry
from paralab.ruler.settings import TrialSettings
from paralab.ruler.trials import tried_rules
from paralab.text.words import split_words

THINGS = ["boat", "lamp", "horse", "piano", "kettle", "ladder", "carpet", "mirror"]


def swapped(first, second, things=THINGS):
    return [[first.format(thing), second.format(thing)] for thing in things]


def proposed(clusters):
    words = [list(map(split_words, cluster)) for cluster in clusters]
    return {str(proposal.rule) for proposal in proposals(words, min_support=2)}


def test_a_change_that_recurs_is_proposed_both_ways_with_and_without_context():
    found = proposed(swapped("We want to buy a {}.", "We want to purchase a {}."))
    assert {"buy ~> purchase", "purchase ~> buy", "to buy a ~> to purchase a"} <= found
    assert not any(thing in rule for rule in found for thing in THINGS)


def test_a_phrase_that_always_opens_makes_an_ordinary_rule():
    found = proposed(swapped("How do I sell a {}?", "How can I sell a {}?"))
    assert "how do i $1 -> how can i $1" in found
    assert not {"how do i ~> how can i", "do ~> can"} & found


@pytest.mark.parametrize(
    ("first", "second"),
    [("favorite", "favourite"), ("that", "this"), ("old", "very old"), ("Rome", "Paris")],
)
def test_some_swaps_are_no_rewordings(first, second):
    assert not proposed(swapped(f"He sold {first} {{}}.", f"He sold {second} {{}}."))


def rulebook(clusters, is_wrong, learned=(), **settings):
    reads = []

    def rate(pairs):
        reads.extend(pairs)
        return [0.1 if is_wrong(output) else 0.95 for _, output in pairs]

    data = ParaphraseDataModule(Dataset("things", False, clusters, [], []))
    found = tried_rules(data, rate, TrialSettings(**{"reads": 2000} | settings), learned)
    return {str(entry.rule): entry for entry in found}, reads


VERBS = swapped("We want to buy a {}.", "We want to purchase a {}.")
NOUNS = [[f"The {thing} was a good buy."] for thing in THINGS]


def test_a_rule_that_is_always_right_needs_no_context():
    rules, _ = rulebook(VERBS + NOUNS, lambda output: False)
    assert list(rules) == ["buy ~> purchase"]
    assert rules["buy ~> purchase"].support == len(THINGS)


def test_a_rule_that_is_often_wrong_gets_the_context_that_makes_it_safe():
    rules, _ = rulebook(VERBS + NOUNS, lambda output: "good purchase" in output)
    assert set(rules) == {"to buy ~> to purchase", "buy a ~> purchase a"}


def test_a_change_that_few_of_its_matches_make_is_not_tried():
    plain = swapped("They must buy a {} now.", "Now they must buy a {}.") * 3
    rules, _ = rulebook(VERBS + plain, lambda output: False, min_share=0.5)
    assert "buy ~> purchase" not in rules and "to buy ~> to purchase" in rules


def test_the_guard_fails_a_rule_with_no_reading():
    rules, reads = rulebook(swapped("We always use a {}.", "We never use a {}."), lambda _: False)
    assert (rules, reads) == ({}, [])


def test_the_learners_rules_are_tried_too_and_keep_their_reward():
    learned = [
        "we want to $1 -> we wish to $1 :: 0.1 :: 0.25 :: 3",
        "we want $1 -> we hate $1 :: 0.1 :: 0 :: 3",
    ]
    learned.append("we want $1 -> we really want $1 :: 0.1 :: 0 :: 3")
    rules, _ = rulebook(VERBS, lambda output: "hate" in output, map(Entry.parse, learned))
    assert rules["we want to $1 -> we wish to $1"].generalisability == 0.25
    assert not {"we want $1 -> we hate $1", "we want $1 -> we really want $1"} & rules.keys()


def test_a_general_rule_is_trusted_unless_it_fails_here():
    clusters = [[f"Is the {a} as big as the {b}?"] for a in THINGS for b in [*THINGS, *"ABCDEF"]]
    rules, _ = rulebook(VERBS + clusters, lambda output: "large" in output, general=True)
    assert "big ~> large" not in rules
    assert "nobody ~> no one" in rules


def test_a_corpus_in_another_language_gets_no_english_rules():
    german = swapped("Wir wollen das {} nicht kaufen.", "Wir möchten das {} nicht kaufen.", "ABC")
    assert "nobody ~> no one" not in rulebook(german, lambda _: False, general=True)[0]
