import re
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paralab.errors import ParalabError
from paralab.ruler.index import RuleIndex, SentenceIndex
from paralab.ruler.rule import Rule, align_and_match, match, shared_mask
from paralab.text.words import split_words

sentences = st.lists(st.sampled_from("abc"), min_size=1, max_size=7).map(tuple)
patterns = st.lists(st.sampled_from("abc$"), min_size=1, max_size=5).map(
    lambda items: tuple(items[: i + 1].count("$") if x == "$" else x for i, x in enumerate(items))
)


@pytest.mark.parametrize(
    ("rule", "text", "expected"),
    [
        (
            "how do i $1 -> how can i $1",
            "How do I use NumPy’s C-API?",
            "How can I use NumPy’s C-API?",
        ),
        (
            "is $1 better than $2 ? -> is $2 worse than $1 ?",
            "Is macOS better than Free BSD?",
            "Is Free BSD worse than macOS?",
        ),
        ("what 's $1 -> what is $1", "What's 3.5%  of $20?", "What is 3.5%  of $20?"),
        ("how do i $1 -> how can i $1", "So how do I start?", None),
        ("how do i $1 ? -> how can i $1 ?", "How do I?", None),
    ],
)
def test_applying_a_rule_keeps_the_spans_as_written(rule, text, expected):
    assert Rule.parse(rule).apply(text) == expected


def test_a_rule_may_be_written_loosely():
    rule = Rule.parse("Is $7 like $2? -> What's $2 to $7?")
    assert str(rule) == "is $1 like $2 ? -> what 's $2 to $1 ?"
    assert Rule.parse(str(rule)) == rule


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a b", "one '->'"), ("a ->", "one '->'"), ("$1 a $1 -> $1", "once"), ("a -> $1", "not on")],
)
def test_a_bad_rule_is_explained(text, cause):
    with pytest.raises(ParalabError, match=cause):
        Rule.parse(text)


@given(patterns, sentences)
def test_matching_agrees_with_a_regular_expression(pattern, words):
    found = re.fullmatch("".join("(.+?)" if type(x) is int else x for x in pattern), "".join(words))
    assert match(pattern, words) == (found and tuple(range(*span) for span in found.regs[1:]))


def test_matching_does_not_backtrack():
    """A regular expression would not finish."""
    pattern = Rule.parse(" ".join(f"${i} a" for i in range(1, 30)) + " b $30 -> $1").left
    assert match(pattern, ("a",) * 500) is None


def test_a_mask_becomes_a_rule():
    source, target = map(split_words, ["How do I learn Go fast?", "How can I learn Go fast?"])
    mask = [False, True, False, True, True, True, False]  # "can" is not shared, so it stays
    assert str(align_and_match(mask, source, target)) == "how do i $1 ? -> how can i $1 ?"


@given(sentences, sentences, st.lists(st.booleans(), min_size=7, max_size=7))
def test_a_rule_spells_out_the_pair_that_it_came_from(source, target, coins):
    for mask in (coins[: len(target)], shared_mask(source, target)):
        rule = align_and_match(mask, source, target)
        assert Rule.parse(str(rule)) == rule and rule.transform(source) is not None
        # One filling of the placeholders gives both sentences, though `match` may prefer another.
        left = "".join(r"(\w+)" if type(x) is int else x for x in rule.left)
        right = "".join(rf"\{x}" if type(x) is int else x for x in rule.right)
        assert re.fullmatch(f"{left} {right}", f"{''.join(source)} {''.join(target)}")
        held = Counter(
            word for word, symbolised in zip(target, mask, strict=True) if not symbolised
        )
        assert held <= Counter(rule.right)
    # With every shared word symbolised, none is left on both sides.
    assert all(type(x) is int for x in set(rule.left) & set(rule.right))


@given(st.lists(patterns, max_size=8), st.lists(sentences, max_size=12))
def test_the_indexes_find_what_a_scan_finds(lefts, texts):
    def scan(cases):
        return [(n, spans) for n, case in enumerate(cases) if (spans := match(*case)) is not None]

    by_sentence, by_rule = SentenceIndex(texts), RuleIndex([Rule(left, ("x",)) for left in lefts])
    for left in lefts:
        assert list(by_sentence.matches(left)) == scan((left, words) for words in texts)
    for words in texts:
        assert list(by_rule.matches(words)) == [n for n, _ in scan((x, words) for x in lefts)]


def test_the_sentence_index_reads_past_its_first_stretch():
    texts = [("a", str(i % 3), "b") for i in range(3000)]
    assert [n for n, _ in SentenceIndex(texts).matches((1, "0", "b"))] == list(range(0, 3000, 3))


def test_rules_and_the_command_line_load_without_torch():
    code = "import sys, paralab.cli, paralab.ruler.rulebook; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
