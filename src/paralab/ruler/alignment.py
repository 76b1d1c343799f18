"""Candidate rules over phrases, from where two paraphrases part and meet again."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

from paralab.ruler.mining import MEMBERS
from paralab.ruler.phrase import AnyRule, PhraseRule
from paralab.ruler.rule import Rule
from paralab.text.english import expanded, in_dictionary, only_adds_or_drops
from paralab.text.words import STOPWORDS, Words, is_punctuation

LONGEST = 6  # words that a rule changes
BEFORE, AFTER = 3, 1  # the most words of context
NEAR = 2  # words
START = ""  # stands before a sentence's first word

# A phrase that opens this share of its sentences is tried only there.
OPENS = 0.7
REACH = 1 / 3  # the power on how widely a rule matches, in its promise

RESPELLED = 0.8  # the share of letters that two spellings of one word have in common
POINTERS = frozenset(["this", "these", "that", "those"])

Swap = tuple[Words, Words]


class Proposal(NamedTuple):
    rule: AnyRule
    support: int  # clusters that make this change
    promise: float  # how widely it matches, times how closely its two sides go together


def proposals(
    clusters: Sequence[Sequence[Words]], min_support: int, min_share: float = 0.0
) -> list[Proposal]:
    """Each change that recurs, in both directions, with no context and with each that recurs."""
    marked = [[(START, *words) for words in cluster[:MEMBERS]] for cluster in clusters]
    supports = Counter(
        swap
        for cluster in marked
        for swap in {swap for pair in combinations(cluster, 2) for swap in _swaps(*pair)}
    )
    backed = {swap: count for swap, count in supports.items() if count >= min_support}
    uses = _uses({side for swap in backed for side in swap}, marked)
    found = []
    for swap, count in sorted(backed.items()):
        closeness = (count - math.sqrt(count) + 0.1) / math.sqrt(uses[swap[0]] * uses[swap[1]])
        for old, new in (swap, swap[::-1]):
            is_opener = uses[START, *old] > OPENS * uses[old]
            is_opener &= ((START, *swap[0]), (START, *swap[1])) in backed
            is_vague = len(old) == 1 and old[0] in STOPWORDS  # "and" has too many uses
            if not (is_opener or is_vague) and count >= min_share * uses[old]:
                found.append(Proposal(_rule(old, new), count, closeness * uses[old] ** REACH))
    return found


def _swaps(first: Words, second: Words) -> Iterator[Swap]:
    edits = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    gaps = [i for kind, i, *_ in edits if kind in ("insert", "delete")]
    for kind, i, i_end, j, j_end in edits:
        if any(i - NEAR <= gap <= i_end + NEAR for gap in gaps):
            continue  # the two may belong together: "should we go", "ought we to go"
        lead = "'s" in first[i : i + 1] + second[j : j + 1]  # which says nothing by itself
        i, j = i - lead, j - lead
        if kind == "replace" and _is_swap(first[i:i_end], second[j:j_end]):
            for before, after in product(range(min(BEFORE, i, j) + 1), range(AFTER + 1)):
                old, new = first[i - before : i_end + after], second[j - before : j_end + after]
                if first[i - before : i] == second[j - before : j]:
                    yield min(old, new), max(old, new)


@lru_cache(maxsize=1 << 16)
def _is_swap(old: Words, new: Words) -> bool:
    return (
        max(len(old), len(new)) <= LONGEST
        and all(not is_punctuation(w) and in_dictionary(w) for w in expanded(old + new))
        and {"a", "an"}.isdisjoint([old[-1], new[-1]])  # it cannot know the sound that follows
        and is_rewording(old, new)
    )


def is_rewording(old: Words, new: Words) -> bool:
    """The selector passes another spelling, and "that" for "this", so they are refused here."""
    old, new = expanded(old), expanded(new)
    lost, gained = list(set(old) - set(new)), list(set(new) - set(old))
    is_respelled = len(lost) == len(gained) == 1 and (
        SequenceMatcher(None, lost[0], gained[0]).ratio() >= RESPELLED
    )
    is_uneven = only_adds_or_drops(" ".join(old), " ".join(new))
    return old == new or not (is_respelled or is_uneven or POINTERS.intersection(lost + gained))


def _uses(phrases: set[Words], clusters: Sequence[Sequence[Words]]) -> Counter[Words]:
    """The clusters that have each phrase."""
    starts = {phrase[:n] for phrase in phrases for n in range(len(phrase) + 1)}
    uses = Counter[Words]()

    def within(words: Words) -> Iterator[Words]:
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                if (phrase := words[start:end]) not in starts:
                    break
                yield phrase

    for cluster in clusters:
        uses.update({phrase for words in cluster for phrase in within(words)} & phrases)
    return uses


def _rule(old: Words, new: Words) -> AnyRule:
    """A phrase that must open the sentence makes an ordinary rule."""
    return Rule((*old[1:], 1), (*new[1:], 1)) if old[0] == START else PhraseRule(old, new)
