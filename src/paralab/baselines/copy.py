"""Copy: the floor of every table. An input that gets no paraphrase is scored as its own output."""

from collections.abc import Sequence
from dataclasses import dataclass

from paralab.data.text_datamodule import ParaphraseDataModule
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.selection import Draw
from paralab.inference.settings import DecodingSettings
from paralab.model_folder import ModelFolder
from paralab.training.report import finish
from paralab.training.run import Run
from paralab.training.settings import BaselineSettings

Settings = BaselineSettings


@dataclass(repr=False, eq=False)
class Copy(Paraphraser):
    def refusal(self, text: str) -> str:
        return "the Copy baseline changes nothing"

    def draw(self, texts: Sequence[str], n: int, seed: int) -> list[Draw]:
        return [Draw([], []) for _ in texts]


def train(settings: Settings, data: ParaphraseDataModule, run: Run) -> str | None:
    return finish(Copy(decoding=settings.decoding), data, run)


def load(folder: ModelFolder) -> Copy:
    return Copy(decoding=folder.read_decoding(DecodingSettings))
