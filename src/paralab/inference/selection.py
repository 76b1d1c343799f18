"""The choice among candidates: filters, minimum-Bayes-risk ranking, and the selector."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Self

from paralab.inference.guard import Guard, Masked
from paralab.inference.selector import Rating, Selector
from paralab.inference.settings import FAIR_SCORE, SelectionSettings
from paralab.text.english import only_adds_or_drops, reworded_share
from paralab.text.sentence import Sentence
from paralab.text.words import Words, alphanumeric_key, bare, split_words, strict_key

ORDERS = range(1, 5)  # of BLEU's n-grams
# The power on a candidate's probability, which favours good grammar.
LIKELIHOOD = 0.6
# The least power on a candidate's worth, beside the odds that a reader accepts it.
WORTH = 0.3
ENOUGH_CHANGE = 0.4  # of the words, at novelty 1
NOTHING_FOUND, COPY = "the model found no acceptable paraphrase", "it is hardly more than a copy"
UNEVEN = "it only adds or drops words"

# The draft of a user's own rule ranks first. That of a rule they insist on is not even checked.
Standing = Literal["usual", "favoured", "forced"]
# How much a word says, from 0 to 1.
Rarity = Callable[[str], float]


class Candidate(NamedTuple):
    text: str
    score: float  # first its probability per token, then its worth, and last a selector's score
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


class Ranking(NamedTuple):
    candidates: list[Candidate]  # best first
    faults: Counter[str]  # of those that were refused

    def suffices(self, source: str, n: int, settings: SelectionSettings) -> bool:
        """Whether a fuller draw can be spared.

        A cheap one often holds only slight changes. Bolder ones are worth seeking only if a
        selector will read them.
        """
        least = ENOUGH_CHANGE * settings.novelty if settings.selector else 0
        first = self.candidates[:n]
        bold = (c.standing != "usual" or reworded_share(source, c.text) >= least for c in first)
        return sum(bold) == n

    def outcome(self, n: int) -> list[Candidate] | str:
        """The first `n`, or else why there are none."""
        if self.candidates or not self.faults:
            return self.candidates[:n] or NOTHING_FOUND
        counts = (f"{count} because {fault}" for fault, count in self.faults.most_common(3))
        return f"{NOTHING_FOUND} (it refused {', '.join(counts)})"


def unranked(source: str, draw: Draw, guard: Guard, n: int) -> Ranking:
    """The search's own first `n`. No runner-up moves into the place of a copy."""
    found = [candidate for candidate in draw.candidates if guard.keeps_phrases(candidate.text)]
    likeliest = sorted(found, key=lambda candidate: -candidate.score)[:n]
    return Ranking(distinct(source, likeliest), Counter())


def rank(
    source: str, draw: Draw, guard: Guard, rarity: Rarity, settings: SelectionSettings
) -> Ranking:
    """The candidates that pass the checks which need no model, by their worth as rewordings."""
    original, faults = bare(split_words(source)), Counter[str]()

    def fault(candidate: Candidate) -> str | None:
        text, is_usual = candidate.text, candidate.standing == "usual"
        if alphanumeric_key(text) == alphanumeric_key(source):
            return COPY  # perhaps with another sign
        if candidate.standing == "forced":
            return None if guard.keeps_phrases(text) else "it loses a phrase that must be kept"
        if not is_usual:  # its English is its author's choice
            return guard.changed_fact(text)
        if not reworded_share(source, text):
            return COPY
        if only_adds_or_drops(source, text):
            return UNEVEN
        shared = faithfulness(original, bare(split_words(text)), rarity)
        is_far = shared < settings.min_faithfulness
        return guard.fault(text) or ("it shares too few words" if is_far else None)

    others = ExpectedBleu([split_words(text) for text in draw.references or [source]])
    itself = ExpectedBleu([split_words(source)])
    # The input's wording counts for a candidate at novelty 0, and against it beyond a fifth.
    weight = 0.5 - 2.4 * settings.novelty

    def valued(candidate: Candidate) -> Candidate:
        words = split_words(candidate.text)
        value = others.bleu(words) + weight * itself.bleu(words) - min(weight, 0)
        value *= candidate.score**LIKELIHOOD
        value *= reworded_share(source, candidate.text) ** settings.novelty
        return candidate._replace(score=value)

    drawn, sentence = dict.fromkeys(draw.candidates), Sentence(source)
    cased = (c._replace(text=sentence.recase(Sentence(c.text))) for c in drawn)
    sound = []
    for candidate in sorted(cased, key=lambda c: (c.standing == "usual", -c.score, c.text)):
        if why := fault(candidate):
            faults[why] += 1
        else:
            sound.append(candidate)
    found = map(valued, distinct(source, sound))
    return Ranking(sorted(found, key=lambda c: (c.standing == "usual", -c.score)), faults)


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


def distinct(source: str, candidates: Iterable[Candidate]) -> list[Candidate]:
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


def selected(
    sources: Sequence[str],
    ranked: Sequence[Ranking],
    n: int,
    selector: Selector,
    settings: SelectionSettings,
) -> list[Ranking]:
    """What the selector accepts of each source's worthiest candidates, with its scores.

    It reads them all. The first that it accepts is often one that only just got past it.
    """
    read = [ranking.candidates[: max(settings.checks, 2 * n)] for ranking in ranked]
    offered = [(source, c) for source, found in zip(sources, read, strict=True) for c in found]
    fair = replace(settings, min_score=min(settings.min_score, FAIR_SCORE))
    ratings: dict[tuple[str, str], Rating] = {}
    for is_drawn, bar in [(True, settings), (False, fair)]:  # a user's draft is no lucky draw
        pairs = [(source, c.text) for source, c in offered if (c.standing == "usual") == is_drawn]
        ratings |= dict(zip(pairs, selector(pairs, bar), strict=True))

    def choose(source: str, candidates: list[Candidate], earlier: Ranking) -> Ranking:
        kept, faults = [], earlier.faults.copy()
        for candidate in candidates:
            score, fault, _ = ratings[source, candidate.text]
            if fault and candidate.standing != "forced":
                faults[fault] += 1
            else:
                value = score / (1 - score) * candidate.score ** max(WORTH, settings.novelty**2)
                kept.append(
                    (candidate.standing == "usual", -value, candidate._replace(score=score))
                )
        return Ranking([candidate for *_, candidate in sorted(kept, key=lambda k: k[:2])], faults)

    return list(map(choose, sources, read, ranked))
