"""The choice among candidates. A generator's likeliest output is its input, or nearly so."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from paralab.data.words import Words, is_punctuation, word_pairs
from paralab.decoding.settings import SelectionSettings

# How much a word says, from 0 to 1.
Rarity = Callable[[str], float]


class Candidate(NamedTuple):
    words: Words
    score: float  # from 0 to 1; before selection, the probability per word
    rule: str | None


def select(
    source: Words, candidates: Sequence[Candidate], rarity: Rarity, settings: SelectionSettings
) -> list[Candidate]:
    """The acceptable candidates, scored anew, best first. Punctuation alone makes no difference."""
    original = _bare(source)
    distinct: dict[Words, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        likeliest = distinct.setdefault(words := _bare(candidate.words), candidate)
        distinct[words] = likeliest._replace(rule=likeliest.rule or candidate.rule)
    ranked = []
    for words, candidate in distinct.items():
        faithful = faithfulness(original, words, rarity)
        if (
            words
            and faithful >= settings.min_faithfulness
            and (settings.copies or words != original)
        ):
            score = candidate.score * closeness(original, words) ** settings.closeness
            score *= faithful**settings.faithfulness * novelty(original, words) ** settings.novelty
            ranked.append(candidate._replace(score=score))
    return sorted(ranked, key=lambda candidate: -candidate.score)


def faithfulness(source: Words, output: Words, rarity: Rarity) -> float:
    """The words that both have, over those that either has; rare ones weigh most."""
    first, second = Counter(source), Counter(output)
    both, either = (sum(map(rarity, c.elements())) for c in (first & second, first | second))
    return both / either if either else 0.0


def novelty(source: Words, output: Words) -> float:
    """The share of the output's word pairs that are new. Merely cutting the source makes few."""
    written = word_pairs(output)
    return len(written - word_pairs(source)) / len(written)


def closeness(source: Words, output: Words) -> float:
    """From a half to 1, by BLEU."""
    return (1 + sentence_bleu([source], output, smoothing_function=SmoothingFunction().method1)) / 2


def _bare(words: Words) -> Words:
    return tuple(word for word in words if not is_punctuation(word))
