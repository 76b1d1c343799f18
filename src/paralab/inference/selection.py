"""The choice among candidates: filters, minimum-Bayes-risk ranking, and a model of entailment."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, Self

from paralab.errors import ParalabError
from paralab.inference.checks import Guard, Masked
from paralab.inference.settings import SelectionSettings
from paralab.text.sentence import Sentence
from paralab.text.words import Words, alphanumeric_key, bare, changed_share, split_words, strict_key

ORDERS = range(1, 5)  # of BLEU's n-grams
# The power on a candidate's probability, which favours good grammar.
LIKELIHOOD = 0.6

# The draft of a user's own rule ranks first. That of a rule they insist on is not even checked.
Standing = Literal["usual", "favoured", "forced"]
# How much a word says, from 0 to 1.
Rarity = Callable[[str], float]
# The probability that the first of each pair entails the second.
Entails = Callable[[Sequence[tuple[str, str]]], list[float]]


class Candidate(NamedTuple):
    text: str
    score: float  # from 0 to 1; before ranking, the probability per token
    rule: str | None = None
    standing: Standing = "usual"


class Draw(NamedTuple):
    """All that a model wrote for one sentence."""

    candidates: list[Candidate]
    references: list[str]  # what the model expects people's paraphrases to be; repeats count

    @classmethod
    def of(cls, candidates: list[Candidate]) -> Self:
        """For a model that expects just what it writes."""
        return cls(candidates, [candidate.text for candidate in candidates])

    def unmasked(self, mask: Masked) -> "Draw":
        """With the hidden parts put back, less the candidates that have lost one."""
        kept = [c._replace(text=text) for c in self.candidates if (text := mask.restore(c.text))]
        return Draw(kept, [mask.restore(text, strict=False) or "" for text in self.references])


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
        if alphanumeric_key(candidate.text) == alphanumeric_key(source):
            return False  # a copy, or one with another sign
        if candidate.standing == "forced":
            return guard.keeps_phrases(candidate.text)
        shared = faithfulness(original, bare(split_words(candidate.text)), rarity)
        is_close = shared >= settings.min_faithfulness or candidate.standing == "favoured"
        return is_close and guard.passes(candidate.text)

    others = ExpectedBleu([split_words(text) for text in draw.references] or [sentence.words])
    itself = ExpectedBleu([sentence.words])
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


class ExpectedBleu:
    """MBR's utility. It holds the share of references with each n-gram, so a score is one pass."""

    def __init__(self, references: Sequence[Words]) -> None:
        self._count = len(references)
        self._length = sum(map(len, references)) / self._count
        self._holders = Counter(
            gram for words in references for n in ORDERS for gram in _grams(words, n)
        )

    def bleu(self, words: Words) -> float:
        """From 0 to 1, with one added to the counts of the longer n-grams."""
        product = 1.0
        for n in ORDERS:
            holders = [self._holders[gram] for gram in _grams(words, n)]
            product *= (sum(holders) / self._count + (n > 1)) / (len(holders) + (n > 1))
        return math.exp(min(0, 1 - self._length / len(words))) * product ** (1 / len(ORDERS))


def _grams(words: Words, n: int) -> Iterator[tuple[Words, int]]:
    """Each with the number of times that it came before, which clips repeats as BLEU does."""
    repeats: dict[Words, int] = {}
    for start in range(len(words) - n + 1):
        gram = words[start : start + n]
        repeats[gram] = repeats.get(gram, -1) + 1
        yield gram, repeats[gram]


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
    return [
        kept
        for key, kept in distinct.items()
        if alphanumeric_key(key) and key != strict_key(source)
    ]


@lru_cache(maxsize=2)
def load_selector(name: str) -> Entails:
    from paralab.models.pretrained import Entailment, Pretrained  # torch takes seconds to load

    try:
        return Entailment(Pretrained.find(name))
    except ParalabError as error:
        raise ParalabError(
            f"{error} It is the selector, which --preset fast does without."
        ) from error


def first_kept(
    sources: Sequence[str],
    ranked: Sequence[Sequence[Candidate]],
    n: int,
    entails: Entails,
    settings: SelectionSettings,
) -> list[list[Candidate]]:
    """Each source's first `n` candidates that entail it and follow from it.

    They are checked in rank order, all sources together, and no further than is needed.
    """
    kept: list[list[Candidate]] = [[] for _ in sources]
    checked = [0] * len(sources)

    def next_due(i: int) -> Sequence[Candidate]:
        given_up = checked[i] - len(kept[i]) >= settings.checks
        return () if given_up else ranked[i][checked[i] : checked[i] + n - len(kept[i])]

    while due := [(i, candidate) for i in range(len(sources)) for candidate in next_due(i)]:
        # The first way refuses a detail that was dropped, which is the commoner fault.
        pairs = [(c.text, sources[i]) for i, c in due if c.standing != "forced"]
        for _ in range(2):
            found = zip(pairs, entails(pairs), strict=True)
            pairs = [
                (second, first) for (first, second), p in found if p >= settings.min_entailment
            ]
        for i, candidate in due:
            checked[i] += 1
            if candidate.standing == "forced" or (candidate.text, sources[i]) in pairs:
                kept[i].append(candidate)
    return kept
