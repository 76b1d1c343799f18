"""The training of one translator from scratch."""

import logging
from collections.abc import Sequence
from typing import Any

from pytorch_lightning import Callback

from paralab.data.bitext import Lines
from paralab.data.datamodule import Example, PairDataModule, Shuffled
from paralab.decoding.paraphraser import TEXTS_IN_A_BATCH
from paralab.errors import ParalabError
from paralab.training.callbacks import SAMPLES
from paralab.training.distributed import is_main_process
from paralab.training.module import Seq2Seq, collate
from paralab.training.run import Run
from paralab.training.settings import StageSettings
from paralab.training.tracking import Table
from paralab.training.trainer import fit
from paralab.translation.network import TranslatorNetwork
from paralab.translation.settings import TranslatorSize
from paralab.translation.translator import Translator

log = logging.getLogger(__name__)


class TranslatorStage:
    def __init__(self, tokenizer: Any, size: TranslatorSize, stage: StageSettings) -> None:
        network = TranslatorNetwork(len(tokenizer), size)
        self.module, self.max_pieces = Seq2Seq(network, stage), size.max_pieces
        self.translator = Translator(network.model, tokenizer)

    def train(
        self, name: str, train: Lines, valid: Lines, run: Run, callbacks: Sequence[Callback] = ()
    ) -> None:
        """From each pair's first sentence to its second."""
        examples, batch_size = self._encode(train), self.module.stage.batch_size
        if (too_long := len(train) - len(examples)) and is_main_process():
            log.info("%s: leaving out %d lines longer than --network.max_pieces", name, too_long)
        data = PairDataModule(
            Shuffled(examples), self._encode(valid), collate, batch_size, run.settings.seed
        )
        with run.clock.timing(name):
            fit(name, self.module, data, run, callbacks, {"samples": lambda: self._samples(valid)})

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Greedily. A translation that does not end is empty."""
        ordered = sorted(set(texts), key=lambda text: (len(text), text))
        found: dict[str, str | None] = {}
        for start in range(0, len(ordered), TEXTS_IN_A_BATCH):
            batch = ordered[start : start + TEXTS_IN_A_BATCH]
            found.update(zip(batch, self.translator.translate(batch), strict=True))
        return [found[text] or "" for text in texts]

    def _samples(self, lines: Lines) -> Table:
        texts = [source for source, _ in lines[:SAMPLES]]
        outputs = self.translate(texts)
        return [{"source": a, "output": b} for a, b in zip(texts, outputs, strict=True)]

    def _encode(self, lines: Lines) -> list[Example]:
        tokenizer, most = self.translator.tokenizer, self.max_pieces
        sides = (tokenizer(list(side))["input_ids"] for side in zip(*lines, strict=True))
        pairs = zip(*sides, strict=True)
        if not (examples := [Example(*pair) for pair in pairs if max(map(len, pair)) <= most]):
            raise ParalabError(f"No line has at most {most} pieces. Raise --network.max_pieces.")
        return examples
