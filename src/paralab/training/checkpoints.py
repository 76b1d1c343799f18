"""A stage's two checkpoints: the best weights, and all that is needed to go on."""

import time
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint

from paralab.training.checkpoint_file import SafeCheckpointIO
from paralab.training.module import StageModule
from paralab.training.run import Run


class Checkpoints(Checkpoint):
    """Lightning's own follows either a metric or a clock, and forgets its best if it is moved."""

    def __init__(self, run: Run, stage: str) -> None:
        self.run, self.io = run, SafeCheckpointIO()
        self.best, self.last = (run.checkpoints / f"{stage}-{k}.ckpt" for k in ("best", "last"))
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
        assert isinstance(module, StageModule)
        value = trainer.callback_metrics[module.monitor]
        score = (value if module.mode == "max" else -value).nan_to_num(-float("inf")).item()
        better = self._best_score is None or score > self._best_score
        if better and trainer.global_step > module.passed_over:
            self._best_score = score
            trainer.save_checkpoint(self.best, weights_only=True)
        self._save_last(trainer)

    def state_dict(self) -> dict[str, Any]:
        return {"best_score": self._best_score}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._best_score = state_dict["best_score"]

    def _save_last(self, trainer: Trainer) -> None:
        for logger in trainer.loggers:
            logger.save()
        self.run.clock.save()
        trainer.save_checkpoint(self.last, weights_only=False)
        self._saved_at = time.monotonic()
