"""What PG_β learns from, when it is not the whole corpus: checked pairs, and its own outputs."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from tqdm import tqdm

from paralab.data.pairs import Pair, TextPair
from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.generator import Prompt
from paralab.inference.guard import Guard
from paralab.inference.selection import Candidate, Draw, Rarity, faithfulness, rank
from paralab.inference.selector import Rate
from paralab.inference.settings import FAIR_SCORE, SearchSettings
from paralab.ruler.generator import Generator
from paralab.text.english import only_adds_or_drops, reworded_share, wording
from paralab.text.sentence import Sentence
from paralab.text.words import Words
from paralab.training.distributed import is_main_process, shared_map
from paralab.training.preference import Preferring

# The share of its words that a pair must change. With more, it is seldom a paraphrase.
LEAST_CHANGE, MOST_CHANGE = 0.3, 0.75
SOUND = 0.88  # the selector's least score for a pair
AT_ONCE = 96  # pairs to check, or sentences to write for
BEAM, READ = 8, 5  # its outputs for each, and those that the selector reads


class ChosenPairs(ParaphraseDataModule):
    """A corpus, of which training sees only these pairs."""

    def __init__(self, data: ParaphraseDataModule, pairs: Iterable[TextPair]) -> None:
        options = {name: getattr(data, name) for name in ("max_words", "seed", "valid_items")}
        super().__init__(data.dataset, **options)
        self.pairs, self._corpora = list(pairs), data._corpora

    def training_pairs(self, rng: random.Random) -> list[TextPair]:
        return rng.sample(self.pairs, len(self.pairs))


def checked_pairs(
    data: ParaphraseDataModule, rarity: Rarity, rate: Rate, reads: int
) -> list[TextPair]:
    """Pairs that are really reworded and that the selector accepts, in both directions.

    It reads first those whose sides share their rare words, of which it accepts thrice as many.
    """

    def likeness(pair: TextPair) -> float:
        sides = wording(pair.source), wording(pair.target)
        less, more = sorted(sum(map(rarity, side)) for side in sides)
        return faithfulness(*sides, rarity) * less / (more or 1)

    drawn = data.training_pairs(random.Random(data.base_seed))
    distinct = {frozenset(pair[:2]): pair for pair in drawn}.values()
    read = list(islice(filter(_is_promising, sorted(distinct, key=likeness, reverse=True)), reads))
    scores = shared_map(partial(_in_parts, rate, "checking pairs"), [pair[:2] for pair in read])
    sound = [pair for pair, score in zip(read, scores, strict=True) if score >= SOUND]
    turned = (pair._replace(source=pair.target, target=pair.source) for pair in sound)
    return [*sound, *filter(_is_promising, turned)]


def _is_promising(pair: TextPair) -> bool:
    """All that can be told without a model."""
    source, target = pair[:2]
    return (
        LEAST_CHANGE <= reworded_share(source, target) <= MOST_CHANGE
        and not only_adds_or_drops(source, target)
        and not Guard(source).fault(target)
    )


def own_pairs(beta: Generator, sources: Sequence[str], rate: Rate) -> list[TextPair]:
    """For each source, the output that passes the checks best, and the first that fails them."""
    settings, rarity = beta.decoding.selection, beta.vocabulary.rarity

    def offered(text: str, beam: list[Candidate]) -> list[str]:
        ranked = rank(text, Draw.of(beam), Guard(text), rarity, settings).candidates
        return [c.text for c in ranked if reworded_share(text, c.text) >= LEAST_CHANGE][:READ]

    def pairs(texts: Sequence[str]) -> Iterator[TextPair]:
        prompts = [Prompt.plain(Sentence(text)) for text in texts]
        beams = beta.generator.write(prompts, SearchSettings(width=BEAM), seed=0)
        outputs = dict(zip(texts, map(offered, texts, beams), strict=True))
        scores = iter(rate([(text, output) for text in outputs for output in outputs[text]]))
        for text, some in outputs.items():
            rated = dict(zip(some, scores, strict=False))
            wrong = [output for output in some if rated[output] < FAIR_SCORE]
            if some and rated[best := max(some, key=rated.__getitem__)] >= SOUND:
                yield TextPair(text, best, references=wrong[:1])

    return shared_map(partial(_in_parts, pairs, "checking its outputs"), sorted(sources, key=len))


def _in_parts(work: Callable[[Any], Iterable[Any]], task: str, items: Sequence[Any]) -> list[Any]:
    starts = tqdm(range(0, len(items), AT_ONCE), task, disable=None if is_main_process() else True)
    return [result for start in starts for result in work(items[start : start + AT_ONCE])]


class SelfTaught(Preferring, Generator):
    """PG_β again, from its own outputs. With no drafts, a sound and a wrong one have one input."""

    @property
    def stage_name(self) -> str:
        return "self_training"

    def draft(self, pair: Pair, rng: random.Random) -> Words:
        return pair.source if self.training else super().draft(pair, rng)
