"""Copy: the floor of every table. An input that gets no paraphrase is scored as its own output."""

from collections.abc import Sequence
from dataclasses import dataclass

from paralab.baselines.closing import close
from paralab.baselines.settings import BaselineSettings
from paralab.data.dataset import Dataset
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.selection import Draw
from paralab.inference.settings import DecodingSettings
from paralab.model_folder import ModelFolder
from paralab.training.run import Run


@dataclass(repr=False, eq=False)
class Copy(Paraphraser):
    def refusal(self, text: str) -> str:
        return "the Copy baseline changes nothing"

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        return [Draw([], []) for _ in texts]


def load(folder: ModelFolder) -> Copy:
    return Copy(decoding=folder.read_decoding(DecodingSettings))


def train(settings: BaselineSettings, dataset: Dataset, run: Run) -> str | None:
    return close(settings, dataset, run, lambda folder: None, load)
