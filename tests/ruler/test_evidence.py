import pytest

from paralab.data.pairs import Corpus
from paralab.data.wordnet import lemma
from paralab.ruler.mining import Evidence, precision, support
from paralab.ruler.rule import Rule, is_sound, without_final_mark

CAN, WHY = Rule.parse("how do i $1 -> how can i $1"), Rule.parse("how did $1 -> why did $1")


@pytest.fixture(scope="module")
def evidence():
    clusters = [[f"how do i {n}", f"how can i {n}"] for n in range(20)]
    clusters += [[f"{q} did {q}{n}", f"{q} did {n}{q}"] for n in range(20) for q in ("how", "why")]
    return Evidence(Corpus([*clusters, ["how did it end", "why did it end"]], max_words=9))


def test_support_counts_the_clusters_that_a_rule_explains(evidence):
    assert [support(evidence.outcomes(rule)) for rule in (CAN, WHY)] == [20, 1]
    assert precision(evidence.outcomes(CAN)) > 0.3 > precision(evidence.outcomes(WHY)) == 0


def test_sides_that_keep_to_their_own_clusters_are_not_interchangeable(evidence):
    assert evidence.interchange(CAN) == 1
    assert evidence.interchange(WHY) < 0.05


@pytest.mark.parametrize(
    ("rule", "sound"),
    [
        ("how do i $1 -> how can i $1", True),
        ("$1 best way to $2 -> $1 best method to $2", True),
        ("what are some $1 -> what are a few $1", True),
        ("what is the best $1 -> what is the very best $1", True),
        ("what $1 $2 -> which $2 $1", False),
        ("$1 the $2 -> $1 a $2", False),
        ("what is a $1 -> what is $1", False),
        ("what is $1 -> what is a $1", False),
        ("who is $1 ? -> who was $1 ? why ?", False),
        ("who is $1 -> who are $1", False),
    ],
)
def test_harmful_shapes(rule, sound):
    assert is_sound(Rule.parse(rule), lemma) == sound


def test_a_final_mark_that_changes_nothing_is_dropped():
    assert without_final_mark(Rule.parse("how do i $1 ? -> how can i $1 ?")) == CAN
    needed = Rule.parse("what is $1 ? -> what does $1 mean ?")
    assert without_final_mark(needed) == needed
