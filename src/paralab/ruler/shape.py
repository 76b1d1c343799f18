"""Kinds of rule that a corpus can favour, but that do harm when applied to every match."""

from collections.abc import Callable
from itertools import pairwise

from paralab.data.words import SENTENCE_ENDS, is_punctuation
from paralab.ruler.rule import Pattern, Rule, literal_runs


def is_sound(rule: Rule, lemma: Callable[[str], str]) -> bool:
    """Whether the rule is of none of these kinds."""
    harmful = is_catch_all(rule) or only_deletes(rule) or inserts_blindly(rule)
    return not (harmful or adds_a_sentence(rule) or only_inflects(rule, lemma))


def is_catch_all(rule: Rule) -> bool:
    """`$1 $2 ? -> ...`: the left side says too little about a sentence to justify a rewrite."""
    if any(isinstance(a, int) and isinstance(b, int) for a, b in pairwise(rule.left)):
        return True
    words = [isinstance(item, str) and not is_punctuation(item) for item in rule.left]
    return not words[0] and sum(words) < 2


def only_deletes(rule: Rule) -> bool:
    """`what is a $1 -> what is $1`: something is lost, and nothing stands in for it."""
    return _is_within(rule.right, rule.left)


def inserts_blindly(rule: Rule) -> bool:
    """`what is $1 -> what is a $1`: it only adds, and not between two words that it knows."""
    left, right = ([(run[:1], run[-1:]) for run in literal_runs(side)] for side in rule)
    return _is_within(rule.left, rule.right) and left != right


def adds_a_sentence(rule: Rule) -> bool:
    """`who is $1 ? -> who is $1 ? why ?`: it asks something more."""
    left, right = (sum(item in SENTENCE_ENDS for item in side) for side in rule)
    return right > left


def only_inflects(rule: Rule, lemma: Callable[[str], str]) -> bool:
    """`who is $1 -> who are $1`: number or tense changes, but the placeholder cannot follow."""
    left, right = ([lemma(x) if isinstance(x, str) else x for x in side] for side in rule)
    return left == right


def without_final_mark(rule: Rule) -> Rule:
    """`how do i $1 ? -> how can i $1 ?` and the same without `?` are one rule: the wider."""
    match rule.left[-2:]:
        case (int(), str(mark)) if is_punctuation(mark) and rule.right[-2:] == rule.left[-2:]:
            return Rule(rule.left[:-1], rule.right[:-1])
    return rule


def _is_within(part: Pattern, whole: Pattern) -> bool:
    """Whether `part` is `whole` with items left out, punctuation aside."""
    remaining = iter(whole)
    return all(
        item in remaining for item in part if isinstance(item, int) or not is_punctuation(item)
    )
