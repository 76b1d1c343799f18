"""A trained RULER (Eq. 18): rules draft, PG_β rewrites, and the best candidates are kept."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import torch

from paralab.data.words import Sentence, Words, is_punctuation, split_words
from paralab.decoding.paraphraser import Paraphrase, Paraphraser
from paralab.decoding.search import search
from paralab.decoding.selection import Candidate, select
from paralab.nets.copy_transformer import CopyTransformer
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import Vocabulary, pad
from paralab.ruler import rulebook
from paralab.ruler.rule import Rule, match
from paralab.ruler.settings import DecodingSettings
from paralab.training.model_folder import CARD, ModelFolder
from paralab.training.recipe import build_settings

VOCABULARY = "vocabulary.json"
# Words that an output may have beyond the length of its draft or its source.
EXTRA_WORDS = 12
# Where no rule matches, this share of a text's words must be in the vocabulary.
KNOWN_SHARE = 1 / 3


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
    vocabulary: Vocabulary
    rules: rulebook.Rulebook
    size: NetworkSettings
    decoding: DecodingSettings

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        with folder.reading(CARD):
            size = build_settings(NetworkSettings, folder.settings["network"])
            decoding = build_settings(DecodingSettings, folder.settings["decoding"])
        with folder.reading(VOCABULARY) as path:
            vocabulary = Vocabulary(json.loads(path.read_bytes()))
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
        tokens = split_words(text)
        words = [token for token in tokens if not is_punctuation(token)]
        if not words:
            return "it has no words"
        if len(tokens) > self.size.max_words:
            return (
                f"it has {len(tokens)} words and marks, and this model takes at most "
                f"{self.size.max_words}; give it a sentence at a time"
            )
        if self.rules.choose(tokens):
            return None
        if sum(word in self.vocabulary for word in words) < KNOWN_SHARE * len(words):
            return (
                "the model knows too few of its words; is it in the language of the training data"
            )
        return "one word is too little to reword" if len(words) == 1 else None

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
        settings = replace(self.decoding.search, width=max(self.decoding.search.width, n))
        results = search(self.network, source, limits, settings, generator)
        candidates: list[list[Candidate]] = []
        for prompt, own, hypotheses in zip(prompts, rare, results, strict=True):
            candidates.append([])
            for tokens, log_probability in hypotheses:
                words = self.vocabulary.decode(tokens, own)
                likelihood = math.exp(log_probability / (len(tokens) + 1))
                candidates[-1].append(Candidate(words, likelihood, prompt.rule_behind(words)))
        return candidates
