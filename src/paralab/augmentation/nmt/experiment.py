"""Two translators that differ in nothing but their pairs, and the paper's Table 5 for them."""

import hashlib
import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from paralab import methods
from paralab.atomic import write_text
from paralab.augmentation.nmt import pairs, scores
from paralab.augmentation.settings import NMT, NmtSettings
from paralab.data.bitext import Lines
from paralab.evaluation.report import table
from paralab.training import seen
from paralab.training.checkpoint_file import SafeCheckpointIO
from paralab.training.distributed import is_main_process, process_rank, shared_map
from paralab.training.recipe import Request
from paralab.training.report import layout
from paralab.training.run import Run
from paralab.translation.network import learn_bpe
from paralab.translation.stage import TranslatorStage


class Snapshots(Callback):
    """Keeps the weights of the last few validations."""

    def __init__(self, run: Run, name: str, settings: NmtSettings) -> None:
        stage = settings.stage
        steps = range(stage.interval, stage.steps + 1, stage.interval)[-settings.averaged :]
        self.paths = {step: run.checkpoints / f"{name}-{step}.ckpt" for step in steps}

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if path := self.paths.get(trainer.global_step):
            trainer.save_checkpoint(path, weights_only=True)


def run_experiment(request: Request) -> str | None:
    """Into a run folder, from where it stopped. The main process returns the closing report."""
    settings = request.settings
    assert isinstance(settings, NmtSettings)
    bitext, how = pairs.read(request.data, settings), settings.rewording
    splits = pairs.split(bitext, (request.data or Path()).parent, settings)
    digest = hashlib.sha256(json.dumps(splits).encode()).hexdigest()
    with Run.open(request, NMT, bitext, digest) as run:
        # Only now has each process its own GPU. A fault here still leaves the folder free.
        methods.load(how.model, how.overrides).answers([], how.n, **how.options)
        if is_main_process():
            seen.warn_of_leaks(how.model, [[target] for _, target in splits.test])
        with run.clock.timing("paraphrasing"):
            folder = run.path / "pairs" / str(process_rank())
            more = shared_map(partial(pairs.augmented, how=how, folder=folder), splits.train)
        texts = (text for pair in splits.train for text in pair)
        tokenizer, stages = learn_bpe(texts, settings.network.vocabulary), {}
        if settings.tagged:
            more = pairs.tagged(more, splits.train, tokenizer.sep_token)
        for name, lines in {"original": splits.train, "augmented": more}.items():
            torch.manual_seed(settings.seed)
            stages[name] = TranslatorStage(tokenizer, settings.network, settings.stage)
            stages[name].train(name, lines, splits.valid, run, [Snapshots(run, name, settings)])
        if not is_main_process():
            return None
        held_out = splits.valid if settings.report_split == "valid" else splits.test
        with run.clock.timing("evaluation"):
            figures = _scores(stages, held_out, settings, run)
        counts = {"original": len(splits.train), "augmented": len(more)}
        counts["paraphrases"] = len(set(more) - set(splits.train))
        heading = {"items": len(held_out), "signature": scores.signature()}
        run.finish([], heading | {"pairs": counts, "scores": figures})
    title = f"BLEU on {len(held_out):,} {settings.report_split} pairs, from {bitext.label}"
    return layout({title: f"{_table(figures, settings.averaged)}\n\n{heading['signature']}"})


def _scores(
    stages: Mapping[str, TranslatorStage], lines: Lines, settings: NmtSettings, run: Run
) -> dict[str, Any]:
    """By the last checkpoints, as in the paper; and by the best, since one may have overfitted."""
    sources, best, last = [source for source, _ in lines], {}, {}
    for name, stage in stages.items():
        best[name], outputs = [stage.translate(sources)], []
        for path in Snapshots(run, name, settings).paths.values():
            stage.module.load_state_dict(SafeCheckpointIO().load_checkpoint(path)["state_dict"])
            outputs.append(stage.translate(sources))
        last[name] = outputs
        write_text(run.path / f"{settings.report_split}-{name}.txt", "\n".join([*outputs[-1], ""]))
    return {
        "last": scores.compare(**last, lines=lines),
        "best": scores.compare(**best, lines=lines),
    }


def _table(figures: Mapping[str, Any], averaged: int) -> str:
    cells = [["checkpoints", "original", "augmented", "gain", "95% interval", "p"]]
    for name, key in {f"the last {averaged}": "last", "the best on validation": "best"}.items():
        own = figures[key]
        bleus = (f"{own[arm]['bleu']:.2f}" for arm in ("original", "augmented"))
        gain, low, high, p = own["gain"].values()
        cells.append([name, *bleus, f"{gain:+z.2f}", f"{low:+z.2f} to {high:+z.2f}", f"{p:.3f}"])
    return table(cells)
