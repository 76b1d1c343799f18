"""The filters and the ranking that need no second model."""

from collections import Counter
from collections.abc import Callable, Iterable

from paralab.data.keys import loose_key, strict_key
from paralab.data.sentence import Sentence
from paralab.data.words import Words, bare, changed_share, split_words
from paralab.decoding.candidates import Candidate, Draw
from paralab.decoding.consensus import Consensus
from paralab.decoding.guard import Guard
from paralab.decoding.settings import SelectionSettings

# How much a word says, from 0 to 1.
Rarity = Callable[[str], float]

# The power on a candidate's probability, which favours good grammar.
LIKELIHOOD = 0.6


def unranked(source: str, draw: Draw, guard: Guard, n: int) -> list[Candidate]:
    """The search's own first `n`. No runner-up moves into the place of a copy."""
    found = [candidate for candidate in draw.candidates if guard.keeps_phrases(candidate.text)]
    return _distinct(source, sorted(found, key=lambda candidate: -candidate.score)[:n])


def rank(
    source: str, draw: Draw, guard: Guard, rarity: Rarity, settings: SelectionSettings
) -> list[Candidate]:
    """The candidates that may have kept the meaning, scored anew, best first."""
    sentence = Sentence(source)
    original = bare(sentence.words)

    def is_sound(candidate: Candidate) -> bool:
        if loose_key(candidate.text) == loose_key(source):  # a copy, or one with another sign
            return False
        if candidate.standing == "forced":
            return guard.keeps_phrases(candidate.text)
        shared = faithfulness(original, bare(split_words(candidate.text)), rarity)
        is_close = shared >= settings.min_faithfulness or candidate.standing == "favoured"
        return is_close and guard.passes(candidate.text)

    others = Consensus([split_words(text) for text in draw.references] or [sentence.words])
    itself = Consensus([sentence.words])
    # The input's wording counts for a candidate at novelty 0, and against it beyond a fifth.
    weight = 0.5 - 2.4 * settings.novelty

    def scored(candidate: Candidate) -> Candidate:
        words = split_words(candidate.text)
        value = others.bleu(words) + weight * itself.bleu(words) - min(weight, 0)
        value *= candidate.score**LIKELIHOOD / (1 + abs(weight))
        reworded = changed_share(original, bare(words)) >= settings.novelty / 2
        score = (reworded + value) / 2 if candidate.standing == "usual" else 1.0
        return candidate._replace(score=score)

    drawn = dict.fromkeys(draw.candidates)
    cased = (c._replace(text=sentence.recase(Sentence(c.text))) for c in drawn)
    likeliest_first = sorted(cased, key=lambda c: (c.standing == "usual", -c.score, c.text))
    sound = _distinct(source, filter(is_sound, likeliest_first))
    return sorted(map(scored, sound), key=lambda candidate: -candidate.score)


def faithfulness(source: Words, output: Words, rarity: Rarity) -> float:
    """The words that both have, over those that either has; rare ones weigh most."""
    first, second = Counter(source), Counter(output)
    both, either = (sum(map(rarity, c.elements())) for c in (first & second, first | second))
    return both / either if either else 0.0


def _distinct(source: str, candidates: Iterable[Candidate]) -> list[Candidate]:
    """The first of each wording, less the source's. Case and punctuation make no difference."""
    distinct: dict[str, Candidate] = {}
    for candidate in candidates:
        first = distinct.setdefault(key := strict_key(candidate.text), candidate)
        if not first.rule and split_words(first.text) == split_words(candidate.text):
            distinct[key] = first._replace(rule=candidate.rule)
    return [own for key, own in distinct.items() if loose_key(key) and key != strict_key(source)]
