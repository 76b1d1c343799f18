"""A rulebook as a paraphraser of its own, in which every change has a rule to its name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple, Self

from paralab.errors import ParalabError
from paralab.inference.guard import Guard
from paralab.inference.paraphraser import (
    MAX_WORDS,
    Outcome,
    Paraphraser,
    Request,
    refuse_by_length,
)
from paralab.inference.selection import Candidate, Draw, Standing
from paralab.model_folder import ModelFolder
from paralab.ruler.phrase import AnyRule, Rewrite
from paralab.ruler.rulebook import RULES_FILE, Entry, Rulebook, label
from paralab.ruler.settings import RewritingSettings
from paralab.text.english import expanded, is_misspoken
from paralab.text.words import Words, split_words


class Steering(NamedTuple):
    """The rules that a user insists on or forbids, for one request."""

    forced: Sequence[AnyRule] = ()
    banned: Sequence[AnyRule] = ()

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


def _parse(text: str) -> AnyRule:
    try:
        return Entry.parse(text).rule
    except ParalabError as error:
        raise ParalabError(
            f"{text!r} is not a rule: {error}. Write it as 'how do i $1 -> how can i $1' or "
            "'to buy ~> to purchase', and in a shell use single quotes."
        ) from error


class Chain(NamedTuple):
    """A rule's rewrite of a sentence, and then the same with one more rule, and one more."""

    lead: Entry
    steps: list[Rewrite]


@dataclass(repr=False, eq=False)
class Rewriter(Paraphraser):
    rules: Rulebook
    decoding: RewritingSettings = field(kw_only=True)
    steering: Steering = field(default_factory=Steering, kw_only=True)

    def write_to(self, folder: ModelFolder) -> None:
        super().write_to(folder)
        self.rules.write(folder.path / RULES_FILE)

    def without_rules(self) -> Self:
        return replace(self, rules=Rulebook([]))

    def refusal(self, text: str) -> str | None:
        return self._refusal_by_rules(text, MAX_WORDS)

    def _refusal_by_rules(self, text: str, max_words: int) -> str | None:
        words = split_words(text)
        unmatched = None if self.rules.choose(words) else "no rule matches it"
        return refuse_by_length(words, max_words) or unmatched

    def _steered(self, rules: Sequence[str], banned: Sequence[str]) -> Self:
        steering = Steering.parse(rules, banned)
        if not rules:
            return replace(self, steering=steering)
        book = Rulebook(map(Entry, steering.forced))
        decoding = replace(self.decoding, rules=len(rules), together=len(rules))
        return replace(self, steering=steering, rules=book, decoding=decoding)

    def chains(self, text: str, keep: Sequence[str] = ()) -> Iterator[Chain]:
        """One for each matching rule that writes something new, best rule first."""
        start, written = Rewrite.of(text, keep), set()
        entries = self.rules.matching(start.words)

        def step(rewrite: Rewrite, entry: Entry) -> Rewrite | None:
            made = rewrite.by(entry.rule, renames=entry.is_users)
            return None if made is None or self.steering.bans(rewrite.words, made.words) else made

        def only_contracts(entry: Entry, old: Rewrite, new: Rewrite) -> bool:
            """That is a last resort, and stands alone."""
            return not entry.is_users and expanded(old.words) == expanded(new.words)

        for lead in entries:
            if not (first := step(start, lead)):
                continue
            steps, is_slight = [first], only_contracts(lead, start, first)
            if is_slight and is_misspoken(start.words, first.words):
                continue
            for entry in () if is_slight else entries:
                if len(steps) >= self.decoding.together:
                    break
                if (more := step(steps[-1], entry)) and not only_contracts(entry, steps[-1], more):
                    steps.append(more)
            if steps[-1].words not in written:
                written.add(steps[-1].words)
                yield Chain(lead, steps)

    def _reword(self, texts: Sequence[str], request: Request) -> dict[str, Outcome]:
        if not self.decoding.rules_alone:
            return super()._reword(texts, request)
        return {t: list(islice(self._unchecked(t, request.kept(t)), request.n)) for t in texts}

    def _unchecked(self, text: str, keep: Sequence[str]) -> Iterator[Candidate]:
        guard = Guard(text, keep) if keep else None
        for lead, [*_, rewrite] in self.chains(text, keep):
            if guard is None or guard.keeps_phrases(rewrite.text):
                yield Candidate(rewrite.text, lead.score, label(rewrite.rules))

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        chains = (islice(self.chains(text), max(n, self.decoding.rules)) for text in texts)
        return [
            Draw.of([Candidate(r.text, 1.0, label(r.rules)) for c in found for r in c.steps])
            for found in chains
        ]

    def _revised(self, text: str, draw: Draw) -> Draw:
        """A user's own rules draft from the text itself, where they may match a hidden word."""
        words, usual = split_words(text), self.decoding.selection.enabled and self.decoding.rules
        standing: Standing = "forced" if self.steering.forced else "favoured"
        users = [
            Candidate(output, 1.0, str(entry.rule), standing)
            for entry in self.rules.matching(words)
            if self.steering.forced or (usual and entry.is_users)
            if (output := entry.rule.apply(text))
        ]
        return draw._replace(candidates=self.steering.allowed(words, users + draw.candidates))


def load(folder: ModelFolder) -> Rewriter:
    return Rewriter(Rulebook.load(folder), decoding=folder.read_decoding(RewritingSettings))
