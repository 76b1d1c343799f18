"""The arithmetic of training, without its padding, over the machine's matrix-multiply rate."""

import torch
from arithmetic import Meter, matmul_rate
from replay import fit_alpha, replayed, timed

from paralab.ruler.pipeline import fit_beta
from paralab.ruler.rulebook import RULES_FILE, Rulebook

STEPS = {"alpha": 100, "beta": 20}


class StageMeter(Meter):
    """The run makes one for each stage."""

    results = {}

    def __init__(self) -> None:
        super().__init__(STEPS["beta" if self.results else "alpha"])

    def on_train_end(self, trainer, module) -> None:
        if module.stage_name == "predictor":  # SEPARATOR's, which has steps of its own
            return
        super().on_train_end(trainer, module)
        # A pass is drawn and sorted before its first step. Any later pass was timed already.
        loader, seconds = timed(trainer.datamodule.train_dataloader)
        self.seconds += seconds * min(1, len(self.timed) / loader.dataset._in_a_pass)
        dtype = torch.bfloat16 if trainer.precision == "bf16-mixed" else torch.float32
        self.results[module.stage_name] = self.figures(matmul_rate(module.device, dtype))


def measure(run, dataset) -> dict:
    flags = [f"--{s}.{k}" for s in STEPS for k in (f"steps={STEPS[s]}", "validations=1")]
    flags += ["--checkpoint_minutes=60", "--trainer.accumulate_grad_batches=1"]
    flags.append(f"--trainer.callbacks={__name__}.StageMeter")
    rules = Rulebook.read(run / "model" / RULES_FILE)
    with replayed(run, dataset, *flags, finished=["checked_pairs"]) as (data, again):
        settings = again.settings
        warm = settings.beta.warm_start and settings.beta.pretrained == settings.alpha.pretrained
        alpha = fit_alpha(data, again)
        fit_beta(settings, rules, alpha if warm else None, data, again)
    return StageMeter.results
