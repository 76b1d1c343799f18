"""The LightningModules that methods build on."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn

from paralab.config import StageSettings
from paralab.models.vocabulary import PAD, Example, pad

WARM_UP = 0.05


class StageModule(LightningModule):
    """A module that AdamW trains for one stage, keeping its best weights by `monitor`."""

    monitor, mode = "valid/loss", "min"
    passed_over = 0  # weights of up to so many updates are never kept as the best

    def __init__(self, stage: StageSettings) -> None:
        super().__init__()
        self.stage = stage

    def configure_optimizers(self) -> OptimizerLRScheduler:
        matrices = [p for p in self.parameters() if p.dim() > 1]
        vectors = [p for p in self.parameters() if p.dim() <= 1]
        groups: list[dict[str, Any]] = [
            {"params": matrices},
            {"params": vectors, "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(
            groups,
            lr=self.stage.learning_rate,
            betas=(0.9, 0.98),
            weight_decay=self.stage.weight_decay,
            fused=True,
        )
        steps = self.stage.steps
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (WARM_UP * steps), 1 - step / steps)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(self, *_: Any, **__: Any) -> None:
        # Lightning's own refuses a fused optimizer under mixed precision.
        nn.utils.clip_grad_norm_(self.parameters(), 1.0)


class Batch(NamedTuple):
    source: Tensor  # [batch, source length]
    target: Tensor  # [batch, target length], each row ending in EOS


def collate(examples: Sequence[Example], rng: random.Random) -> Batch:
    return Batch(*map(pad, zip(*examples, strict=True)))


class Seq2Seq(StageModule):
    """Trains a network that gives the loss of each target token."""

    def __init__(self, network: nn.Module, stage: StageSettings) -> None:
        super().__init__(stage)
        self.network = network

    def training_step(self, batch: Batch, index: int) -> Tensor:
        return self._loss(batch, "train/loss")

    def validation_step(self, batch: Batch, index: int) -> None:
        self._loss(batch, "valid/loss")

    def _loss(self, batch: Batch, name: str) -> Tensor:
        tokens = int((batch.target > PAD).sum())  # a piece below it cannot be written, and is free
        loss = self.network(*batch).sum() / tokens
        self.log(name, loss, prog_bar=True, batch_size=tokens, sync_dist=not self.training)
        return loss
