"""tf-idf: the nearest training sentences. The model folder holds them all."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.selection import Candidate, Draw
from paralab.inference.settings import DecodingSettings
from paralab.model_folder import ModelFolder
from paralab.text.words import bare, split_words
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings

SENTENCES = "sentences.json"

Settings = BaselineSettings


class Index:
    """For each word, the sentences that have it, and its weight in each."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self.sentences = sentences
        bags = [_bag(text) for text in sentences]
        holders = Counter(word for bag in bags for word in bag)
        self.idf = {word: 1 + math.log(len(bags) / count) for word, count in holders.items()}
        postings = defaultdict(list)
        for number, bag in enumerate(bags):
            for word, weight in self._vector(bag).items():
                postings[word].append((number, weight))
        self._postings = {w: list(map(np.array, zip(*p, strict=True))) for w, p in postings.items()}

    def nearest(self, text: str, count: int) -> list[Candidate]:
        """By cosine, among those that share a word with it."""
        cosines = np.zeros(len(self.sentences))
        for word, weight in self._vector(_bag(text)).items():
            numbers, weights = self._postings[word]
            cosines[numbers] += weight * weights
        best = np.argpartition(-cosines, min(count, len(cosines)) - 1)[:count]
        return [Candidate(self.sentences[i], min(1, cosines[i].item())) for i in best if cosines[i]]

    def _vector(self, bag: Counter[str]) -> dict[str, float]:
        weights = {word: count * self.idf[word] for word, count in bag.items() if word in self.idf}
        length = math.hypot(*weights.values())
        return {word: weight / length for word, weight in weights.items()}


@dataclass(repr=False, eq=False)
class Retriever(Paraphraser):
    index: Index
    retrieves = True

    def refusal(self, text: str) -> str | None:
        known = any(word in self.index.idf for word in _bag(text))
        return None if known else "no training sentence shares a word with it"

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        found = (self.index.nearest(text, self.decoding.search.widened(n).width) for text in texts)
        return list(map(Draw.of, found))

    def write_to(self, folder: ModelFolder) -> None:
        folder.write_json(SENTENCES, self.index.sentences)


def load(folder: ModelFolder) -> Retriever:
    with folder.reading(SENTENCES):
        index = Index(folder.read_json(SENTENCES))
    return Retriever(index, decoding=folder.read_decoding(DecodingSettings))


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    sentences = list(dict.fromkeys(text for cluster in data.dataset.train for text in cluster))
    return finish(Retriever(Index(sentences), decoding=settings.decoding), data, run)


def _bag(text: str) -> Counter[str]:
    return Counter(bare(split_words(text)))
