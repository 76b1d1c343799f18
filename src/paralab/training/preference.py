"""Contrastive preference optimisation (Xu et al. 2024): this output, and not that one."""

import random
from typing import Any

import torch.nn.functional as F

from paralab.data.text_datamodule import TextBatch
from paralab.models.vocabulary import pad
from paralab.training.module import Seq2SeqModule

BETA = 0.25  # on the difference of two outputs' log-probabilities


class Preferring(Seq2SeqModule):
    """A training pair's target is a sound output, and its references are wrong ones like it."""

    def training_step(self, batch: TextBatch, index: int) -> dict[str, Any]:
        rows = [(i, text) for i, wrong in enumerate(batch.references) for text in wrong]
        rows = sorted([*enumerate(batch.targets), *rows], key=lambda row: row[0])
        numbers, targets = map(list, zip(*rows, strict=True))
        columns = ([column[i] for i in numbers] for column in batch[:-1])
        spread = TextBatch(*columns)._replace(targets=targets)  # type: ignore[arg-type]
        examples = self.encode(spread, random.Random(batch.seed))
        source, target = (pad(side).to(self.device) for side in zip(*examples, strict=True))
        losses = self.network(source, target).sum(1)
        sound = list(map(numbers.index, numbers))  # for each row, that of its sound output
        own, wrong = sorted(set(sound)), [row for row, at in enumerate(sound) if row != at]
        likelihood = losses[own].sum() / self.weight(target[own])
        contrast = F.softplus(BETA * (losses[sound] - losses)[wrong]).sum() / max(1, len(wrong))
        self.log_dict({"train/loss": likelihood, "train/contrast": contrast}, prog_bar=True)
        return {"loss": likelihood + contrast, "tokens": sum(len(s) + len(t) for s, t in examples)}
