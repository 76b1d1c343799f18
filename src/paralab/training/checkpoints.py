"""A stage's two checkpoints: the best weights, and all that is needed to go on."""

import json
import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins import CheckpointIO
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from paralab.errors import ParalabError
from paralab.io import write_bytes
from paralab.training.run import Run


def is_safetensors(checkpoint: Any) -> bool:
    """Its header, which is JSON, follows eight bytes that give the header's length."""
    if not (isinstance(checkpoint, str | Path) and Path(checkpoint).is_file()):
        return False
    with Path(checkpoint).open("rb") as file:
        return file.read(10)[8:] == b'{"'


class SafeCheckpointIO(CheckpointIO):
    """Checkpoints as safetensors, since going on with a run must load no pickle.

    The tensors are stored by number, and the tree that holds them as JSON in the header.
    """

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        tensors: dict[str, torch.Tensor] = {}
        names: dict[Any, str] = {}

        def pack(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                place = value.data_ptr(), value.shape, value.stride(), value.dtype
                if place not in names:  # tied weights are stored once
                    names[place] = str(len(names))
                    tensors[names[place]] = value.detach().cpu().contiguous().clone()
                return {"tensor": names[place]}
            if isinstance(value, dict):  # as a list, since some keys are numbers
                return {"dict": [[key, pack(inner)] for key, inner in value.items()]}
            if isinstance(value, tuple):
                return {"tuple": list(map(pack, value))}
            return list(map(pack, value)) if isinstance(value, list) else value

        try:
            tree = json.dumps(pack(checkpoint))
        except TypeError as error:
            raise ParalabError(
                f"A checkpoint holds only tensors, numbers, text, lists and dicts ({error}). "
                "Check the state_dict of your callbacks, and your module's arguments."
            ) from error
        write_bytes(Path(path), save(tensors, {"tree": tree}))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: Any = None) -> Any:
        def unpack(node: dict[str, Any]) -> Any:
            [(kind, content)] = node.items()
            if kind == "tensor":  # a copy, since Windows cannot replace a file that is mapped
                return file.get_tensor(content).clone()
            return {"dict": dict, "tuple": tuple}[kind](content)

        try:
            with safe_open(path, "pt") as file:
                return json.loads(file.metadata()["tree"], object_hook=unpack)
        except (SafetensorError, OSError, ValueError, LookupError, TypeError) as error:
            raise ParalabError(
                f"The checkpoint {path} is missing or damaged ({error}). Restore it, or remove "
                "the run's checkpoints folder to train from the start."
            ) from error

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


class Checkpoints(Checkpoint):
    """Lightning's own follows either a metric or a clock, and forgets its best if it is moved."""

    def __init__(self, run: Run, stage: str, monitor: str, mode: str, ignored_steps: int) -> None:
        self.run, self.io = run, SafeCheckpointIO()
        self.monitor, self.sign = monitor, 1 if mode == "max" else -1
        self.ignored_steps = ignored_steps
        self.best, self.last = (run.checkpoints / f"{stage}-{k}.ckpt" for k in ("best", "last"))
        self.finished = run.checkpoints / f"{stage}-finished"
        self._best_score: float | None = None
        self._saved_at = time.monotonic()

    def steps_done(self) -> int:
        return self.io.load_checkpoint(self.last)["global_step"] if self.last.exists() else 0

    def restore_best(self, module: LightningModule) -> None:
        module.load_state_dict(self.io.load_checkpoint(self.best)["state_dict"])

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, loss: Any, batch: Any, index: int
    ) -> None:
        updated = (index + 1) % trainer.accumulate_grad_batches == 0
        # Going on from just before a validation, Lightning would leave it out.
        if updated and (index + 1) % (trainer.val_check_batch or 1):
            due = time.monotonic() - self._saved_at >= 60 * self.run.settings.checkpoint_minutes
            if trainer.strategy.reduce_boolean_decision(due, all=False):
                self._save_last(trainer)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        value = self.sign * trainer.callback_metrics[self.monitor]
        score = value.nan_to_num(-float("inf")).item()
        better = self._best_score is None or score > self._best_score
        if better and trainer.global_step > self.ignored_steps:
            self._best_score = score
            trainer.save_checkpoint(self.best, weights_only=True)
        self._save_last(trainer)

    def finish(self, trainer: Trainer) -> None:
        if self._best_score is None:  # a user's callback has stopped it early
            trainer.save_checkpoint(self.best, weights_only=True)
        self._save_logs(trainer)
        if trainer.is_global_zero:
            write_bytes(self.finished, b"")

    def state_dict(self) -> dict[str, Any]:
        return {"best_score": self._best_score}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._best_score = state_dict["best_score"]

    def _save_logs(self, trainer: Trainer) -> None:
        for logger in trainer.loggers:
            logger.save()
        self.run.clock.save()

    def _save_last(self, trainer: Trainer) -> None:
        self._save_logs(trainer)
        trainer.save_checkpoint(self.last, weights_only=False)
        self._saved_at = time.monotonic()
