"""A trained RULER (Eq. 18): rules draft, and PG_β rewrites."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import torch

from paralab.data.words import Sentence, Words, split_words
from paralab.decoding import obstacles
from paralab.decoding.candidates import Candidate, Draw, Standing
from paralab.decoding.guard import Guard
from paralab.decoding.paraphraser import Paraphraser, Request
from paralab.decoding.settings import SearchSettings
from paralab.nets.settings import NetworkSettings
from paralab.ruler import rulebook
from paralab.ruler.settings import RuleDecodingSettings
from paralab.ruler.steering import Steering
from paralab.ruler.writers import Prompt, Writer
from paralab.training.model_folder import ModelFolder

LOOSE_TEMPERATURE = 0.85
MAX_TOKENS = 240  # with a draft, that fits the 512 positions of the smaller pretrained models


class Drafted(NamedTuple):
    number: int  # of the sentence
    entry: rulebook.Entry
    prompt: Prompt


@dataclass(repr=False, eq=False)
class RulerModel(Paraphraser):
    writer: Writer
    rules: rulebook.Rulebook
    size: NetworkSettings
    decoding: RuleDecodingSettings = field(kw_only=True)
    steering: Steering = field(default_factory=Steering)

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        size = folder.read_settings("network", NetworkSettings)
        decoding = folder.read_decoding(RuleDecodingSettings)
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            writer = Writer.load(folder, size)
        rules = rulebook.Rulebook.read(folder.path / rulebook.FILE_NAME)
        return cls(writer, rules, size, decoding=decoding)

    def save(self, path: Path, trained_on: str, bundle: bool = False) -> None:
        with ModelFolder.create(
            path, "ruler", trained_on, {"network": asdict(self.size)}
        ) as folder:
            self.writer.save(folder)
            self.rules.write(folder.path / rulebook.FILE_NAME)
            folder.write_decoding(self.decoding, bundle)

    def without_rules(self) -> Self:
        return replace(self, rules=rulebook.Rulebook([]))

    def _steered(self, rules: Sequence[str], banned: Sequence[str]) -> Self:
        steering = Steering.parse(rules, banned)
        if not rules:
            return replace(self, steering=steering)
        book = rulebook.Rulebook(map(rulebook.Entry, steering.forced))
        decoding = replace(self.decoding, rules=len(rules))
        return replace(self, steering=steering, rules=book, decoding=decoding)

    def _obstacle(self, text: str) -> str | None:
        words = split_words(text)
        if reason := obstacles.size(words, self.size.max_words):
            return reason
        if self.decoding.rules_alone:
            return None
        if (tokens := self.writer.length(Prompt(Sentence(text), words))) > MAX_TOKENS:
            return f"it has {tokens} word pieces, and this model takes at most {MAX_TOKENS}"
        if self.rules.choose(words):
            return None
        if self.steering.forced:
            return "no rule that was asked for matches it"
        return obstacles.strangeness(words, self.writer.vocabulary.__contains__)

    def _can_write(self, word: str) -> bool:
        return self.writer.can_write(word)

    def _is_ordinary(self, word: str) -> bool:
        return self.writer.vocabulary.spelling.get(word, "").islower()

    def _rarity(self, word: str) -> float:
        return self.writer.vocabulary.rarity(word)

    def _reword(self, texts: Sequence[str], request: Request) -> dict[str, list[Candidate]]:
        if not self.decoding.rules_alone:
            return super()._reword(texts, request)
        return {text: list(islice(self._applied(text, request.keep), request.n)) for text in texts}

    def _applied(self, text: str, keep: Sequence[str]) -> Iterator[Candidate]:
        words, guard = split_words(text), Guard(text, keep) if keep else None
        for entry, _ in self._distinct_drafts(words):
            output = str(entry.rule.apply(text))
            if guard is None or guard.keeps_phrases(output):
                yield Candidate(output, entry.score, str(entry.rule))

    def _draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        settings, sentences = self.decoding, [Sentence(text) for text in texts]
        plain = [Prompt(sentence, sentence.words) for sentence in sentences]
        draws = [Draw([], []) for _ in texts]

        drafts = [draft for item in enumerate(sentences) for draft in self._drafts(*item)]
        width = max(settings.per_rule, n if self.steering.forced or not settings.unaided else 0)
        found: list[list[Candidate]] = [[] for _ in drafts]
        if width:
            search = replace(settings.search, width=width)
            found = self.writer.write([draft.prompt for draft in drafts], search, seed)
        for draft, candidates in zip(drafts, self._labelled(drafts, found), strict=True):
            draws[draft.number].candidates.extend(candidates)

        aided = set() if settings.unaided else {draft.number for draft in drafts}
        rest = [i for i in range(len(texts)) if i not in aided]
        found = self.writer.write([plain[i] for i in rest], settings.search.widened(n), seed)
        for i, candidates in zip(rest, found, strict=True):
            draws[i].candidates.extend(candidates)
            draws[i].references.extend(candidate.text for candidate in candidates)

        if settings.beam:
            found = self.writer.write(
                [plain[i] for i in rest],
                replace(settings.search, strategy="beam", width=settings.beam),
                0,
            )
            for i, candidates in zip(rest, found, strict=True):
                draws[i].candidates.extend(candidates)

        if settings.loose:
            loose = [prompt._replace(loose=True) for prompt in plain]
            search = SearchSettings("sample", settings.loose, LOOSE_TEMPERATURE)
            for draw, candidates in zip(draws, self.writer.write(loose, search, seed), strict=True):
                draw.references.extend(candidate.text for candidate in candidates)
        return draws

    def _revised(self, text: str, draw: Draw) -> Draw:
        """A user's own rules draft from the text itself, where they may match a hidden word."""
        words, usual = split_words(text), self.decoding.selection.enabled and self.decoding.rules
        entries = [draft.entry for draft in self.rules.drafts(words)]
        standing: Standing = "forced" if self.steering.forced else "favoured"
        own = [
            Candidate(str(entry.rule.apply(text)), 1.0, str(entry.rule), standing)
            for entry in entries
            if self.steering.forced or (usual and entry.is_users)
        ]
        return draw._replace(candidates=self.steering.allowed(words, own + draw.candidates))

    def _drafts(self, number: int, sentence: Sentence) -> list[Drafted]:
        best = islice(self._distinct_drafts(sentence.words), self.decoding.rules)
        return [Drafted(number, entry, Prompt(sentence, words)) for entry, words in best]

    def _distinct_drafts(self, source: Words) -> Iterator[rulebook.Draft]:
        """By the best rules that write different things."""
        written = set()
        for draft in self.rules.lazy_drafts(source):
            if draft.words not in written and not self.steering.bans(source, draft.words):
                written.add(draft.words)
                yield draft

    def _labelled(
        self, drafts: Sequence[Drafted], found: Sequence[list[Candidate]]
    ) -> list[list[Candidate]]:
        """PG_β's outputs from each draft, and the draft itself, with the rule if they follow it."""
        labelled = []
        for (_, entry, (source, words, _)), candidates in zip(drafts, found, strict=True):
            if self.decoding.selection.enabled:
                text = source.restore(words, self.writer.vocabulary.spelling)
                candidates = [Candidate(text, 1.0), *candidates]
            labelled.append(
                [
                    c._replace(rule=str(entry.rule))
                    if entry.rule.explains(source.words, split_words(c.text))
                    else c
                    for c in candidates
                ]
            )
        if not self.decoding.selection.enabled:
            return labelled
        # PG_β trusts a draft, so it is asked what it thinks of each output without one.
        pairs = [
            (d.prompt.source, c.text) for d, own in zip(drafts, labelled, strict=True) for c in own
        ]
        likelihoods = iter(self.writer.likelihoods(pairs))
        return [[c._replace(score=next(likelihoods)) for c in own] for own in labelled]
