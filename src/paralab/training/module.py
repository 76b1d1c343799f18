"""The LightningModules that methods build on."""

import io
import json
import math
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torchmetrics import MetricCollection

from paralab.config import require
from paralab.data.text_datamodule import ParaphraseDataModule, TextBatch, TextDataModule
from paralab.errors import ParalabError
from paralab.evaluation.protocols import get_protocol
from paralab.inference.paraphraser import Paraphraser
from paralab.inference.settings import Preset
from paralab.models.vocabulary import PAD, pad
from paralab.training.checkpoints import SafeCheckpointIO, is_safetensors
from paralab.training.distributed import on_main_process
from paralab.training.tracking import Table, sample_row

WARM_UP = 0.05  # of the steps
SAMPLES = 8  # rows in a table of outputs
VALIDATION_FIGURES = ("ibleu", "bleu", "self_bleu", "copies")

# What a module takes from the data before it can have a network, such as its vocabulary. It is
# JSON, and goes into every checkpoint.
Vocabularies = dict[str, Any]


class BaseModule(LightningModule, ABC):
    """Builds its network in `setup`, or from a checkpoint, and trains it by AdamW.

    Args:
        learning_rate: The peak of a rate that rises for 5% of the Trainer's steps, and then
            falls to 0.
        weight_decay: AdamW's decay of the weight matrices.
    """

    monitor, mode = "valid/loss", "min"  # by which `paralab train` keeps the best weights

    def __init__(self, learning_rate: float = 3e-3, weight_decay: float = 0.05) -> None:
        super().__init__()
        require(min(learning_rate, weight_decay) >= 0, "a rate or a decay must be at least 0")
        self.learning_rate, self.weight_decay = learning_rate, weight_decay
        self.vocabularies: Vocabularies | None = None

    @property
    def stage_name(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    def read_vocabularies(self, data: Any) -> Vocabularies:
        """From the DataModule's training split."""

    @abstractmethod
    def build(self, vocabularies: Vocabularies) -> None:
        """Make the untrained network."""

    def tables(self) -> dict[str, Table]:
        """What the last validation has to show, for the LogTables callback."""
        return {}

    def setup(self, stage: str) -> None:
        precision = self.trainer.precision
        is_fit = precision == "32-true" or "mixed" in str(precision)
        require(is_fit, f"precision must be 32-true, bf16-mixed or 16-mixed, not {precision}")
        self.prepare(self.trainer.datamodule)  # type: ignore[attr-defined]

    def prepare(self, data: TextDataModule | None) -> None:
        """Build the network for `data`, unless there is one already."""
        if self.vocabularies is None:
            if not isinstance(data, TextDataModule):
                raise ParalabError(
                    f"{type(self).__name__} takes its vocabulary from one of paralab's "
                    "DataModules. Give the Trainer one, as in fit(module, QuoraDataModule())."
                )
            self._rebuild(self.read_vocabularies(data))

    def require_built(self) -> None:
        if self.vocabularies is None:
            raise ParalabError(f"This {type(self).__name__} has no weights yet. Fit it first.")

    def on_train_start(self) -> None:
        """A checkpoint's moments are matched by position, and a fused optimizer checks no shape."""
        for weights, state in self.trainer.optimizers[0].state.items():
            if state.get("exp_avg", weights).shape != weights.shape:
                raise ParalabError(
                    f"The checkpoint's optimizer is of another version of {type(self).__name__}. "
                    "Go on with the code that began this training, or start it again."
                )

    def on_train_batch_start(self, batch: TextBatch, index: int) -> None:
        torch.manual_seed(batch.seed)  # each process has its own noise, and a restart the same

    def configure_optimizers(self) -> OptimizerLRScheduler:
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self.parameters() if p.dim() > 1]},
            {"params": [p for p in self.parameters() if p.dim() <= 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(
            groups,
            lr=self.learning_rate,
            betas=(0.9, 0.98),
            weight_decay=self.weight_decay,
            # A fused optimizer would unscale float16's gradients only after they are clipped.
            fused=getattr(self.trainer.precision_plugin, "scaler", None) is None,
        )
        steps = self.trainer.estimated_stepping_batches
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate(step, steps))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        """As Lightning's, which refuses a fused optimizer even under bfloat16."""
        if gradient_clip_val and gradient_clip_algorithm == "value":
            nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
        elif gradient_clip_val:
            nn.utils.clip_grad_norm_(self.parameters(), gradient_clip_val)

    def without_autocast(self) -> AbstractContextManager[Any]:
        """For searches and rewards, which should not depend on the Trainer's precision."""
        return torch.autocast(self.device.type, enabled=False)

    def checkpoint_state(self) -> dict[str, Any]:
        """All that a checkpoint needs beside the weights and the hyperparameters, as JSON."""
        return {"vocabularies": self.vocabularies}

    def restore_state(self, state: dict[str, Any]) -> None:
        if state["vocabularies"] is None:
            raise ParalabError("This checkpoint was saved before its module had a network.")
        if json.dumps(state["vocabularies"]) != json.dumps(self.vocabularies):
            self._rebuild(state["vocabularies"])

    def get_extra_state(self) -> Tensor:
        """As bytes in a tensor, which is all that many tools expect in a state_dict."""
        encoded = bytearray(json.dumps(self.checkpoint_state()).encode())
        return torch.frombuffer(encoded, dtype=torch.uint8).to(self.device)

    def set_extra_state(self, state: Tensor) -> None:
        """`load_state_dict` has taken it, before there were weights to load."""

    def load_state_dict(self, state_dict: Mapping[str, Any], *flags: Any, **options: Any) -> Any:
        if "_extra_state" in state_dict:
            self.restore_state(json.loads(state_dict["_extra_state"].cpu().numpy().tobytes()))
        return super().load_state_dict(state_dict, *flags, **options)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *flags: Any, **options: Any) -> Self:
        """From a stock Trainer's checkpoint or a run folder's. It runs no pickled code."""
        if is_safetensors(checkpoint_path):
            checkpoint = SafeCheckpointIO().load_checkpoint(checkpoint_path)
            torch.save(checkpoint, checkpoint_path := io.BytesIO())
            checkpoint_path.seek(0)
        options.setdefault("weights_only", True)
        return super().load_from_checkpoint(checkpoint_path, *flags, **options)

    def _rebuild(self, vocabularies: Vocabularies) -> None:
        self.build(vocabularies)
        self.vocabularies = vocabularies
        self.to(self.device).train(self.training)  # a pretrained model comes in eval mode


def _rate(step: int, steps: float) -> float:
    if not 0 < steps < math.inf:  # a training with no end
        return min(1, (step + 1) / 100)
    return max(0, min((step + 1) / (WARM_UP * steps), 1 - step / steps))


class Seq2SeqModule(BaseModule):
    """Trains a `network` that maps a padded source and target to each target token's loss."""

    network: Any

    @abstractmethod
    def encode(self, batch: TextBatch, rng: random.Random) -> Sequence[tuple[Sequence[int], ...]]:
        """Each pair in token ids: a source, a target, and any more rows that `forward` takes.

        Any noise comes from `rng`.
        """

    def forward(self, source: Tensor, target: Tensor, *more: Tensor) -> Tensor:
        """[batch, source length], [batch, target length] -> the mean loss of a target token."""
        return self.network(source, target, *more).sum() / self.weight(target)

    def weight(self, target: Tensor) -> Tensor:
        """What the loss is a mean of. A piece below PAD cannot be written, and is free."""
        return (target > PAD).sum()

    def training_step(self, batch: TextBatch, index: int) -> dict[str, Any]:
        return self._step(batch, "train/loss")

    def validation_step(self, batch: TextBatch, index: int) -> None:
        self._step(batch, "valid/loss")

    def _step(self, batch: TextBatch, name: str) -> dict[str, Any]:
        examples = self.encode(batch, random.Random(batch.seed))
        columns = list(map(pad, zip(*examples, strict=True)))
        loss, weight = self(*(rows.to(self.device) for rows in columns)), self.weight(columns[1])
        self.log(name, loss, prog_bar=True, batch_size=int(weight), sync_dist=not self.training)
        return {"loss": loss, "tokens": sum(len(side) for sides in examples for side in sides)}


class ParaphraseModule(Seq2SeqModule):
    """A module that writes paraphrases: it is scored, predicts, and saves a model folder.

    Validation scores what the network writes under the preset `paper`, which is quick. `test` and
    `predict` use the attribute `preset`. All scores are under `protocol`.
    """

    method = ""  # whose `load` reads the folder that `save` writes; else this class's module
    protocol = "ruler"
    preset: Preset = "best"
    trained_on = ""

    @abstractmethod
    def paraphraser(self) -> Paraphraser:
        """The model as its users have it, over this module's own network."""

    def validation_paraphraser(self) -> Paraphraser | None:
        return self.paraphraser()

    def save(self, path: Path | str, bundle: bool = False) -> None:
        """Write a new model folder, for `paralab.load`. Under DDP, call it in every process.

        Args:
            path: A folder that is new or empty.
            bundle: Copy into it the public models that it uses, for machines that are offline.
        """
        self.require_built()
        method, model = self.method or type(self).__module__, self.paraphraser()
        if not (self.method or hasattr(sys.modules.get(method), "load")):
            raise ParalabError(
                f"Nothing could read this model back. Give the module {method} a `load`, as in "
                f"`load = {type(self).__name__}.load`."
            )
        on_main_process(lambda: model.save(path, method, self.trained_on, bundle))

    def on_fit_start(self) -> None:
        if isinstance(data := self.trainer.datamodule, ParaphraseDataModule):  # type: ignore[attr-defined]
            self.trained_on = data.label

    def checkpoint_state(self) -> dict[str, Any]:
        return super().checkpoint_state() | {"trained_on": self.trained_on}

    def restore_state(self, state: dict[str, Any]) -> None:
        super().restore_state(state)
        self.trained_on = state["trained_on"]

    def on_validation_epoch_start(self) -> None:
        self._scoring = Scoring(self, self.validation_paraphraser(), "paper", VALIDATION_FIGURES)

    def validation_step(self, batch: TextBatch, index: int) -> None:
        super().validation_step(batch, index)
        self._scoring.update(batch)

    def on_validation_epoch_end(self) -> None:
        self._samples = self._scoring.finish("valid")
        del self._scoring

    def on_test_epoch_start(self) -> None:
        self._scoring = Scoring(self, self.paraphraser(), self.preset)

    def test_step(self, batch: TextBatch, index: int) -> None:
        self._scoring.update(batch)

    def on_test_epoch_end(self) -> None:
        self._scoring.finish("test")
        del self._scoring

    def predict_step(self, batch: TextBatch | Sequence[str], index: int) -> list[dict[str, Any]]:
        """For each text, its `source` and its `paraphrases`, as `--format jsonl` gives them."""
        texts = batch.sources if isinstance(batch, TextBatch) else batch
        with self.without_autocast():
            answers = list(self.paraphraser().answers(texts, preset=self.preset))
        return [{"source": a.source, "paraphrases": [*map(asdict, a.paraphrases)]} for a in answers]

    def tables(self) -> dict[str, Table]:
        return {"samples": getattr(self, "_samples", [])}


class Scoring:
    """One validation or test: the best paraphrase of each source, against its references."""

    def __init__(
        self,
        module: ParaphraseModule,
        model: Paraphraser | None,
        preset: Preset,
        figures: Sequence[str] = (),
    ) -> None:
        self.module, self.model, self.preset = module, model, preset
        metrics = get_protocol(module.protocol).metrics(sync_on_compute=False)  # each has all items
        chosen = {name: metrics[name] for name in figures or map(str, metrics.keys())}
        self.metrics = MetricCollection({**chosen}, compute_groups=False).to(module.device)
        self.scored, self.samples = 0, list[dict[str, str]]()

    def update(self, batch: TextBatch) -> None:
        """Sources with no references are paraphrased only until there are enough samples."""
        if not self.model:
            return
        missing = SAMPLES - len(self.samples)
        rows = [i for i, known in enumerate(batch.references) if known or i < missing]
        with self.module.without_autocast():
            answers = list(self.model.answers([batch.sources[i] for i in rows], preset=self.preset))
        for row, (source, paraphrases, _) in zip(rows, answers, strict=True):
            output, references = paraphrases[0].text if paraphrases else "", batch.references[row]
            if references:
                self.metrics.update([output], [source], [references])
                self.scored += 1
            if row < missing:
                self.samples.append(sample_row(source, output, references))

    def finish(self, split: str) -> Table:
        for name, value in (self.metrics.compute() if self.scored else {}).items():
            self.module.log(f"{split}/{name}", value, prog_bar=name == "ibleu", sync_dist=True)
        return self.samples
