"""Slots: the spans that carry a label, and the roles that they play in their sentence."""

from collections import Counter
from itertools import permutations

import regex

from paralab.text.words import bare, split_words

# What follows a slot's [value]: (label), (label:synonym), or Rasa's JSON. A link's target has a
# scheme, a path, an anchor, a title or a page's ending.
_LABEL = r"""
    \( (?! mailto: | tel: | \w+:// | www\. )
       [\w@][\w@. -]*+
       (?<! \.(?: md | rst | txt | html? | pdf | png | jpe?g | gif | svg | py | ipynb | json | csv
                | ya?ml | toml | zip | com | org | net | io ) | \( (?: LICEN[CS]E | README ) )
       (?: :[^()]*+ )? \)
  | (?P<object> \{ (?: [^{}]++ | (?&object) )*+ \} )
  | \[ \s*+ (?&object) (?: \s*+ , \s*+ (?&object) )*+ \s*+ \]
"""
LABELLED = regex.compile(
    rf"(?<![\\!]) \[ (?P<value> [^][]{{1,1000}}+ ) \] (?: {_LABEL} )", regex.VERBOSE
)
# A placeholder is a slot that has no value yet.
SLOT = regex.compile(
    rf"`[^`]+` (*SKIP)(*FAIL) | {LABELLED.pattern} | \$?\{{\{{?[^{{}}]*+\}}\}}?", regex.VERBOSE
)

_DETERMINERS = frozenset(["a", "an", "the", "my", "your", "our", "their", "his", "her", "'s"])
_SAME = {"into": "to", "onto": "to", "towards": "to", "toward": "to", "till": "until"}
_OPPOSITES = frozenset(
    frozenset(pair.split())
    for pair in (
        *("from to", "from until", "since until", "before after", "with without"),
        *("over under", "above below", "leaving to", "arriving from", "reaching from"),
        *("for from", "at from"),
    )
)
_DIRECTIONS = frozenset(["from", "to", "since", "until", "before", "after"])
REACH = 3  # words, from a direction to its slot, as in "from the city of"
_INFINITIVE = regex.compile(r"(?i)\b(want|need|like|love|have|able|how|wish|trying|possible) to\b")
_PREPOSITIONS = frozenset(["of", "by", "for", "at", "in", "on", "than", "via", "as"]).union(
    *_OPPOSITES
)


def without_labels(text: str) -> str:
    """With each labelled slot as its value."""
    return SLOT.sub(lambda slot: slot["value"] or slot[0], text)


def slot_fault(source: str, output: str) -> str | None:
    """How `output` changes a slot of `source`: its value, its label or its role."""
    old, new = (Counter(slot[0] for slot in SLOT.finditer(text)) for text in (source, output))
    for verb, slots in [("loses", old - new), ("adds", new - old)]:
        if slots:
            return f"it {verb} the slot {next(iter(slots))}"
    slot = _recast(_markers(source), _markers(output))
    return f"it gives the slot {slot} another role" if slot else None


def _markers(text: str) -> dict[str, set[str]]:
    """The word before each slot, less any determiner, and any direction within reach of it.

    After another slot there is none.
    """
    markers: dict[str, set[str]] = {}
    end, before = 0, ["."]
    for slot in SLOT.finditer(text):
        gap = _INFINITIVE.sub(r"\1", text[end : slot.start()])
        before += (_SAME.get(w, w) for w in bare(split_words(gap)) if w not in _DETERMINERS)
        directions = [word for word in before[-REACH:] if word in _DIRECTIONS]
        if before[-2:] == ["out", "of"] and not (slot["value"] or "").isdecimal():
            directions = ["from"]
        markers.setdefault(slot[0], set()).update(before[-1:], directions[-1:])
        end = slot.end()
        before = before if (slot["value"] or "").lower() in _DETERMINERS else []
    return markers


def _recast(old: dict[str, set[str]], new: dict[str, set[str]]) -> str | None:
    """A slot may lose its marker, as "fly to Rome" does in "visit Rome", but not half of a route.

    It may not take the opposite one, nor the preposition that another slot has lost.
    """
    lost = {slot: old[slot] - new[slot] for slot in old}
    gained = {slot: new[slot] - old[slot] for slot in old}
    for slot in old:
        if any({was, now} in _OPPOSITES for was in old[slot] for now in gained[slot]):
            return slot
    for slot, other in permutations(old, 2):
        taken, is_swap = gained[slot] & lost[other], gained[other] & lost[slot]
        if taken & _PREPOSITIONS or (taken and is_swap):
            return slot
        if "from" in lost[slot] and "to" in old[other]:
            return slot
    return None
