"""Settings that every method's training shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from paralab.config import ClassPaths, require, require_at_least
from paralab.data.dataset import Dataset
from paralab.inference.settings import DecodingSettings, Preset

# Settings that have no bearing on a run's result, by how their names begin.
FREE_TO_CHANGE = ("wandb.", "checkpoint_minutes", "report_judge", "trainer.logger")
# Settings that hold a user's own words, by how their names end.
FREE_TEXT = ("keep", "prompt")
# Those that may hold a password.
CLASS_PATHS = ("callbacks", "logger")


@dataclass
class TrainerSettings:
    """Where to train; these go to Lightning's Trainer.

    Args:
        accelerator: The kind of device.
        devices: Processes on each node. More than one means DDP.
        num_nodes: Machines.
        strategy: For several processes. The second is for a pretrained model that skips layers.
        precision: With auto, bfloat16 on a GPU that has it, and for a large network on such a CPU.
        accumulate_grad_batches: Batches in each update. A stage's steps count the updates.
        callbacks: Lightning callbacks to add, each a class_path with any init_args. Every stage
            gets new ones.
        logger: Lightning loggers to add, in the same way.
    """

    accelerator: Literal["auto", "cpu", "gpu"] = "auto"
    devices: int = 1
    num_nodes: int = 1
    strategy: Literal["ddp", "ddp_find_unused_parameters_true"] = "ddp"
    precision: Literal["auto", "32-true", "bf16-mixed"] = "auto"
    accumulate_grad_batches: int = 1
    callbacks: ClassPaths = None
    logger: ClassPaths = None

    def __post_init__(self) -> None:
        require_at_least(1, self)

    @property
    def processes(self) -> int:
        return self.devices * self.num_nodes


@dataclass
class WandbSettings:
    """Weights & Biases.

    Args:
        mode: With auto, the mode that wandb is set to, but offline if you are not logged in.
        project: The project that runs are filed under. With null, wandb's, or else paralab.
        log_text: Log sentences, rules and the command line too. With null, only for the sample
            and the published corpora.
        log_model: Log the model folder as an artifact. It holds text, whatever log_text says.
    """

    mode: Literal["auto", "offline", "disabled"] = "auto"
    project: str | None = None
    log_text: bool | None = None
    log_model: bool = False


@dataclass
class RunSettings:
    """A run of any method.

    Args:
        seed: Seeds the weights, the batches and all sampling.
        valid_items: The most validation pairs to watch during training.
        report_split: The split that the finished model is scored on. Use valid while you tune.
        report_items: The most items of that split to score.
        report_preset: The preset that it is scored with.
        report_judge: Give the kept, reworded, fluent and good shares too, if the judge can be had.
        bundle: Copy the public models that it uses into its folder, for machines that are
            offline. Local ones are always copied.
        checkpoint_minutes: The most training that a stop can lose. Each validation saves too.
        trainer: Where to train.
        wandb: Weights & Biases.
    """

    seed: int = 0
    valid_items: int = 1000
    report_split: Literal["valid", "test"] = "test"
    report_items: int = 2000
    report_preset: Preset = "best"
    report_judge: bool = True
    bundle: bool = False
    checkpoint_minutes: float = 3.0
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    wandb: WandbSettings = field(default_factory=WandbSettings)

    def __post_init__(self) -> None:
        for name in ("valid_items", "report_items"):
            require(getattr(self, name) >= 1, f"{name} must be at least 1")
        require(self.checkpoint_minutes >= 0, "checkpoint_minutes must be at least 0")
        require(0 <= self.seed < 2**32, "seed must be from 0 to 4294967295")

    @classmethod
    def starts_from_scratch(cls, given: Mapping[str, Any]) -> bool:
        """Whether these settings rule out a recipe's `pretrained` model, and so that recipe."""
        return False

    def other_pairs(self, dataset: Dataset) -> Dataset | None:
        """The corpus whose pairs it learns from, if that is not `dataset`."""
        return None

    @property
    def protocol(self) -> str:
        """That the finished model is scored under."""
        return "ruler"


@dataclass
class BaselineSettings(RunSettings):
    """A baseline.

    Args:
        report_preset: The preset that it is scored with. Under paper, nothing is added to it.
        report_protocol: The protocol that it is scored under.
        decoding: How the trained model writes.
    """

    report_items: int = 200
    report_preset: Preset = "paper"
    report_protocol: Literal["ruler", "ruler-cased", "hrq", "set2seq"] = "ruler"
    decoding: DecodingSettings = field(default_factory=DecodingSettings)

    @property
    def protocol(self) -> str:
        return self.report_protocol
