"""A trained RULER (Eq. 18): rules draft, and PG_β rewrites."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from paralab.inference.generator import (
    ExemplarGenerator,
    GeneratorParaphraser,
    Prompt,
    TextGenerator,
    WordGenerator,
)
from paralab.inference.paraphraser import Drawing
from paralab.inference.pretrained import PieceGenerator
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import SearchSettings
from paralab.model_folder import ModelFolder
from paralab.models.transformer import CopyTransformer, NetworkSettings
from paralab.ruler.phrase import Rewrite
from paralab.ruler.rewriter import Rewriter
from paralab.ruler.rulebook import Rulebook, label
from paralab.ruler.settings import RuleDecodingSettings
from paralab.text.sentence import Sentence
from paralab.text.words import split_words

LOOSE_TEMPERATURE = 0.85


class Drafted(NamedTuple):
    number: int  # of the sentence
    steps: list[Rewrite]

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.steps[-1].source, self.steps[-1].words)


@dataclass(repr=False, eq=False)
class RulerParaphraser(Rewriter, GeneratorParaphraser):
    decoding: RuleDecodingSettings = field(kw_only=True)

    def refusal(self, text: str) -> str | None:
        if self.decoding.rules_alone:
            return self._refusal_by_rules(text, self.size.max_words)
        if self.rules.choose(split_words(text)):
            return self._too_long(text)
        if self.steering.forced:
            return self._too_long(text) or "no rule that was asked for matches it"
        return GeneratorParaphraser.refusal(self, text)

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        settings, sentences = self.decoding, [Sentence(text) for text in texts]
        drafts = [
            Drafted(number, chain.steps)
            for number, text in enumerate(texts)
            for chain in islice(self.chains(text), settings.rules)
        ]
        aided = set() if settings.unaided else {draft.number for draft in drafts}
        rest = [i for i in range(len(texts)) if i not in aided]
        drawn = self.generator.draw([texts[i] for i in rest], settings, n, seed)
        unaided = dict(zip(rest, drawn, strict=True))
        draws = [unaided.get(i, Draw([], [])) for i in range(len(texts))]

        width = max(settings.per_rule, n if self.steering.forced or not settings.unaided else 0)
        found: list[list[Candidate]] = [[] for _ in drafts]
        if width:
            search = replace(settings.search, width=width)
            found = self.generator.write([draft.prompt for draft in drafts], search, seed)
        drafted = [
            (draft.number, candidate)
            for draft, written in zip(drafts, found, strict=True)
            for candidate in self._labelled(draft, written)
        ]
        if settings.selection.enabled and (width or not settings.rules_first):
            drafted = self._rescored(drafted, sentences, draws)
        for number, candidate in drafted:
            draws[number].candidates.append(candidate)

        if settings.loose:
            loose = [Prompt(sentence, sentence.words, loose=True) for sentence in sentences]
            search = SearchSettings("sample", settings.loose, LOOSE_TEMPERATURE)
            for draw, candidates in zip(
                draws, self.generator.write(loose, search, seed), strict=True
            ):
                draw.references.extend(candidate.text for candidate in candidates)
        return draws

    def _cheaper(self, n: int) -> list[Drawing]:
        """The first beam reads no draft, so it comes only after they have had their turn."""
        if self.steering.forced or not (self.decoding.unaided and self.decoding.rules_first):
            return []
        return [partial(Rewriter.draw, self)] * bool(self.decoding.rules) + super()._cheaper(n)

    def _labelled(self, draft: Drafted, candidates: list[Candidate]) -> list[Candidate]:
        """The draft at each step, and PG_β's outputs from it with the rules that they follow."""
        source, rules = draft.prompt.source, draft.steps[-1].rules
        own = [
            Candidate(source.restore(step.words, self.vocabulary.spelling), 1.0, label(step.rules))
            for step in draft.steps * self.decoding.selection.enabled
        ]

        def followed(output: str) -> str | None:
            return label(rule for rule in rules if rule.explains(source.words, split_words(output)))

        return own + [c._replace(rule=followed(c.text)) for c in candidates]

    def _rescored(
        self, drafted: list[tuple[int, Candidate]], sentences: list[Sentence], unaided: list[Draw]
    ) -> list[tuple[int, Candidate]]:
        """PG_β trusts a draft, so it is asked what it thinks of each output without one."""
        scores = {(i, c.text): c.score for i, draw in enumerate(unaided) for c in draw.candidates}
        new = [(i, c.text) for i, c in drafted if (i, c.text) not in scores]
        pairs = [(sentences[i], text) for i, text in new]
        found = self.generator.likelihoods(pairs, self.decoding.search)
        scores.update(zip(new, found, strict=True))
        return [(i, c._replace(score=scores[i, c.text])) for i, c in drafted]


def load(folder: ModelFolder) -> RulerParaphraser:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    decoding = folder.read_decoding(RuleDecodingSettings)
    generator: TextGenerator
    if PieceGenerator.is_in(folder):
        generator = PieceGenerator.load(
            folder, spelling=words.spelling, precision=decoding.precision
        )
        if not decoding.rules_alone:
            generator.runtime(decoding.search)  # any fault of its files shows now
    elif ExemplarGenerator.is_in(folder):
        generator = ExemplarGenerator.load(folder, words, size)
    else:
        network = folder.read_network(lambda: CopyTransformer(len(words), size))
        generator = WordGenerator(network, words)
    return RulerParaphraser(words, size, generator, Rulebook.load(folder), decoding=decoding)
