"""A paraphraser that knows the words of its training corpus."""

from abc import abstractmethod
from dataclasses import asdict, dataclass

from paralab.data.words import split_words
from paralab.decoding import obstacles
from paralab.decoding.paraphraser import Paraphraser
from paralab.nets.settings import NetworkSettings
from paralab.nets.vocabulary import WordVocabulary
from paralab.training.model_folder import ModelFolder


@dataclass(repr=False, eq=False)
class WordModel(Paraphraser):
    vocabulary: WordVocabulary
    size: NetworkSettings

    def write_to(self, folder: ModelFolder) -> None:
        folder.settings["network"] = asdict(self.size)
        folder.write_vocabulary(self.vocabulary)
        self._save_parts(folder)

    @abstractmethod
    def _save_parts(self, folder: ModelFolder) -> None: ...

    def _obstacle(self, text: str) -> str | None:
        knows = self.vocabulary.__contains__
        return self._too_long(text) or obstacles.strangeness(split_words(text), knows)

    def _too_long(self, text: str) -> str | None:
        return obstacles.size(split_words(text), self.size.max_words)

    def _is_ordinary(self, word: str) -> bool:
        return self.vocabulary.spelling.get(word, "").islower()

    def _rarity(self, word: str) -> float:
        return self.vocabulary.rarity(word)
