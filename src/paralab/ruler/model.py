"""A trained RULER (Eq. 18): rules draft, PG_β rewrites, and the best candidates are kept."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import torch

from paralab.data.words import Sentence, Words, split_words
from paralab.decoding import obstacles
from paralab.decoding.paraphraser import Paraphrase, Paraphraser
from paralab.decoding.search import search
from paralab.decoding.selection import Candidate, select
from paralab.nets.copy_transformer import CopyTransformer
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import WordVocabulary, pad
from paralab.ruler import rulebook
from paralab.ruler.rule import Rule, match
from paralab.ruler.settings import DecodingSettings
from paralab.training.model_folder import VOCABULARY, ModelFolder

# Words that an output may have beyond the length of its draft or its source.
EXTRA_WORDS = 12


class Prompt(NamedTuple):
    source: Words
    draft: Words
    rule: Rule | None

    def rule_behind(self, output: Words) -> str | None:
        """The rule, if the output took its form from it."""
        if self.rule is None or match(self.rule.right, output) is None:
            return None
        had_the_form = match(self.rule.right, self.source) is not None
        return None if had_the_form and output != self.draft else str(self.rule)


@dataclass(repr=False, eq=False)
class RulerModel(Paraphraser):
    network: CopyTransformer
    vocabulary: WordVocabulary
    rules: rulebook.Rulebook
    size: NetworkSettings
    decoding: DecodingSettings

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        size = folder.read_settings("network", NetworkSettings)
        decoding = folder.read_settings("decoding", DecodingSettings)
        with folder.reading(VOCABULARY):
            vocabulary = WordVocabulary(folder.read_json(VOCABULARY))
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
            network = CopyTransformer(len(vocabulary), size)
        folder.read_weights(network)
        rules = rulebook.Rulebook.read(folder.path / rulebook.FILE_NAME)
        return cls(network.eval(), vocabulary, rules, size, decoding)

    def save(self, path: Path, trained_on: str) -> None:
        settings = {"network": asdict(self.size), "decoding": asdict(self.decoding)}
        with ModelFolder.create(path, "ruler", trained_on, settings) as folder:
            folder.write_weights(self.network)
            folder.write_json(VOCABULARY, list(self.vocabulary.spelling.values()))
            self.rules.write(folder.path / rulebook.FILE_NAME)

    def without_rules(self) -> Self:
        return replace(self, rules=rulebook.Rulebook([]))

    def _obstacle(self, text: str) -> str | None:
        words = split_words(text)
        if (reason := obstacles.size(words, self.size.max_words)) or self.rules.choose(words):
            return reason
        return obstacles.strangeness(words, self.vocabulary.__contains__)

    def _reword(
        self, texts: Sequence[str], n: int, generator: torch.Generator
    ) -> list[list[Paraphrase]]:
        sentences = [Sentence(text) for text in texts]
        prompts = [self._prompts(sentence.words) for sentence in sentences]
        found = iter(self._search([prompt for own in prompts for prompt in own], n, generator))
        paraphrases = []
        for sentence, own in zip(sentences, prompts, strict=True):
            candidates = [candidate for _ in own for candidate in next(found)]
            ranked = select(
                sentence.words, candidates, self.vocabulary.rarity, self.decoding.selection
            )
            paraphrases.append(
                [
                    Paraphrase(sentence.restore(c.words, self.vocabulary.spelling), c.score, c.rule)
                    for c in ranked[:n]
                ]
            )
        return paraphrases

    def _prompts(self, source: Words) -> list[Prompt]:
        rules: dict[Words, Rule] = {}
        for entry, draft in self.rules.drafts(source):
            rules.setdefault(draft, entry.rule)
        prompts = [Prompt(source, *item) for item in rules.items()][: self.decoding.rules]
        unaided = self.decoding.unaided or not prompts
        return [*prompts, Prompt(source, source, None)] if unaided else prompts

    def _search(
        self, prompts: Sequence[Prompt], n: int, generator: torch.Generator
    ) -> list[list[Candidate]]:
        rare = [self.vocabulary.rare_words(p.source + p.draft) for p in prompts]
        source = pad(
            [
                self.vocabulary.encode_pair(p.source, p.draft, own)
                for p, own in zip(prompts, rare, strict=True)
            ]
        )
        limits = torch.tensor([max(len(p.source), len(p.draft)) + EXTRA_WORDS for p in prompts])
        settings = self.decoding.search.widened(n)
        results = search(self.network, source, limits, settings, generator)
        candidates: list[list[Candidate]] = []
        for prompt, own, hypotheses in zip(prompts, rare, results, strict=True):
            candidates.append([])
            for hypothesis in hypotheses:
                words = self.vocabulary.decode(hypothesis.tokens, own)
                candidates[-1].append(
                    Candidate(words, hypothesis.likelihood, prompt.rule_behind(words))
                )
        return candidates
