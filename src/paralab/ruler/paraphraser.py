"""A trained RULER (Eq. 18): rules draft, and PG_β rewrites."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple, Self

from paralab.errors import ParalabError
from paralab.inference.generator import (
    ExemplarGenerator,
    GeneratorParaphraser,
    Prompt,
    TextGenerator,
    WordGenerator,
)
from paralab.inference.guard import Guard
from paralab.inference.paraphraser import Outcome, Request, refuse_by_length
from paralab.inference.pretrained import PieceGenerator
from paralab.inference.selection import Candidate, Draw, Standing
from paralab.inference.settings import SearchSettings
from paralab.model_folder import ModelFolder
from paralab.models.transformer import CopyTransformer, NetworkSettings
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import RULES_FILE, Draft, Entry, Rulebook
from paralab.ruler.settings import RuleDecodingSettings
from paralab.text.sentence import Sentence
from paralab.text.words import Words, split_words


class Steering(NamedTuple):
    """The rules that a user insists on or forbids, for one request."""

    forced: Sequence[Rule] = ()
    banned: Sequence[Rule] = ()

    @classmethod
    def parse(cls, forced: Sequence[str], banned: Sequence[str]) -> Self:
        """Each is a rule or a line of a rulebook, and need not be in the model's."""
        steering = cls(list(map(_parse, forced)), list(map(_parse, banned)))
        if both := set(steering.forced) & set(steering.banned):
            raise ParalabError(f"The rule '{both.pop()}' is both forced and banned. Choose one.")
        return steering

    def bans(self, source: Words, output: Words) -> bool:
        """PG_β knows the commonest rewrites by itself, so a ban is on outputs, however made."""
        return any(rule.explains(source, output) for rule in self.banned)

    def allowed(self, source: Words, candidates: Sequence[Candidate]) -> list[Candidate]:
        wanted = (c for c in candidates if c.rule or not self.forced)
        return [c for c in wanted if not (self.banned and self.bans(source, split_words(c.text)))]


def _parse(text: str) -> Rule:
    try:
        return Entry.parse(text).rule
    except ParalabError as error:
        raise ParalabError(
            f"{text!r} is not a rule: {error}. Write it as 'how do i $1 -> how can i $1', and in "
            "a shell use single quotes."
        ) from error


LOOSE_TEMPERATURE = 0.85


class Drafted(NamedTuple):
    number: int  # of the sentence
    entry: Entry
    prompt: Prompt


@dataclass(repr=False, eq=False)
class RulerParaphraser(GeneratorParaphraser):
    rules: Rulebook
    decoding: RuleDecodingSettings = field(kw_only=True)
    steering: Steering = field(default_factory=Steering)

    def write_to(self, folder: ModelFolder) -> None:
        super().write_to(folder)
        self.rules.write(folder.path / RULES_FILE)

    def without_rules(self) -> Self:
        return replace(self, rules=Rulebook([]))

    def _steered(self, rules: Sequence[str], banned: Sequence[str]) -> Self:
        steering = Steering.parse(rules, banned)
        if not rules:
            return replace(self, steering=steering)
        book = Rulebook(map(Entry, steering.forced))
        decoding = replace(self.decoding, rules=len(rules))
        return replace(self, steering=steering, rules=book, decoding=decoding)

    def refusal(self, text: str) -> str | None:
        words = split_words(text)
        if self.decoding.rules_alone:
            unmatched = None if self.rules.choose(words) else "no rule matches it"
            return refuse_by_length(words, self.size.max_words) or unmatched
        if self.rules.choose(words):
            return self._too_long(text)
        if self.steering.forced:
            return self._too_long(text) or "no rule that was asked for matches it"
        return super().refusal(text)

    def _reword(self, texts: Sequence[str], request: Request) -> dict[str, Outcome]:
        if not self.decoding.rules_alone:
            return super()._reword(texts, request)
        return {t: list(islice(self._applied(t, request.kept(t)), request.n)) for t in texts}

    def _applied(self, text: str, keep: Sequence[str]) -> Iterator[Candidate]:
        words, guard = split_words(text), Guard(text, keep) if keep else None
        for entry, _ in self._distinct_drafts(words):
            output = str(entry.rule.apply(text))
            if guard is None or guard.keeps_phrases(output):
                yield Candidate(output, entry.score, str(entry.rule))

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        settings, sentences = self.decoding, [Sentence(text) for text in texts]
        drafts = [draft for item in enumerate(sentences) for draft in self._drafts(*item)]
        aided = set() if settings.unaided else {draft.number for draft in drafts}
        rest = [i for i in range(len(texts)) if i not in aided]
        unaided = dict(zip(rest, super().draw([texts[i] for i in rest], n, seed), strict=True))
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
        if settings.selection.enabled:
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

    def _revised(self, text: str, draw: Draw) -> Draw:
        """A user's own rules draft from the text itself, where they may match a hidden word."""
        words, usual = split_words(text), self.decoding.selection.enabled and self.decoding.rules
        entries = [draft.entry for draft in self.rules.drafts(words)]
        standing: Standing = "forced" if self.steering.forced else "favoured"
        users = [
            Candidate(str(entry.rule.apply(text)), 1.0, str(entry.rule), standing)
            for entry in entries
            if self.steering.forced or (usual and entry.is_users)
        ]
        return draw._replace(candidates=self.steering.allowed(words, users + draw.candidates))

    def _drafts(self, number: int, sentence: Sentence) -> list[Drafted]:
        drafts = islice(self._distinct_drafts(sentence.words), self.decoding.rules)
        return [Drafted(number, entry, Prompt(sentence, words)) for entry, words in drafts]

    def _distinct_drafts(self, source: Words) -> Iterator[Draft]:
        """By the best rules that write different things."""
        written = set()
        for draft in self.rules.lazy_drafts(source):
            closed = draft.entry.rule.closed(source).transform(source) or ()
            if draft.words not in written and not self.steering.bans(source, closed):
                written.add(draft.words)
                yield draft._replace(words=closed)

    def _labelled(self, draft: Drafted, candidates: list[Candidate]) -> list[Candidate]:
        """PG_β's outputs from a draft, and the draft itself, with the rule if they follow it."""
        rule, (source, words, _) = draft.entry.rule, draft.prompt
        if self.decoding.selection.enabled:
            itself = Candidate(source.restore(words, self.vocabulary.spelling), 1.0)
            candidates = [itself, *candidates]
        return [
            c._replace(rule=str(rule)) if rule.explains(source.words, split_words(c.text)) else c
            for c in candidates
        ]

    def _rescored(
        self, drafted: list[tuple[int, Candidate]], sentences: list[Sentence], unaided: list[Draw]
    ) -> list[tuple[int, Candidate]]:
        """PG_β trusts a draft, so it is asked what it thinks of each output without one."""
        scores = {(i, c.text): c.score for i, draw in enumerate(unaided) for c in draw.candidates}
        new = [(i, c.text) for i, c in drafted if (i, c.text) not in scores]
        found = self.generator.likelihoods([(sentences[i], text) for i, text in new])
        scores.update(zip(new, found, strict=True))
        return [(i, c._replace(score=scores[i, c.text])) for i, c in drafted]


def load(folder: ModelFolder) -> RulerParaphraser:
    size, words = folder.read_settings("network", NetworkSettings), folder.read_vocabulary()
    decoding = folder.read_decoding(RuleDecodingSettings)
    generator: TextGenerator
    if PieceGenerator.is_in(folder):
        generator = PieceGenerator.load(folder, spelling=words.spelling)
        generator.runtime(decoding.search)  # any fault of its files shows now
    elif ExemplarGenerator.is_in(folder):
        generator = ExemplarGenerator.load(folder, words, size)
    else:
        network = folder.read_network(lambda: CopyTransformer(len(words), size))
        generator = WordGenerator(network, words)
    return RulerParaphraser(words, size, generator, Rulebook.load(folder), decoding=decoding)
