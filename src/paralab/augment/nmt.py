"""Section 4 of the set2seq paper: does a translator gain from paraphrased targets?"""

import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import sacrebleu
from pytorch_lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from paralab import methods
from paralab.augment.document import Example
from paralab.augment.journal import Journal
from paralab.augment.rewording import BATCH, Found, Rewording, reword
from paralab.config import StageSettings, require, require_at_least
from paralab.data.bitext import Bitext, Lines, hold_out, read_bitext, sample_bitext, without
from paralab.data.text_datamodule import BitextDataModule
from paralab.errors import ParalabError
from paralab.evaluation.bootstrap import Tally
from paralab.evaluation.metrics import TOKENIZER, Bleu, Item
from paralab.evaluation.report import table
from paralab.evaluation.results import count_leakage
from paralab.inference.paraphraser import Paraphraser
from paralab.io import write_text
from paralab.set2seq.settings import TranslatorSize
from paralab.set2seq.translator import TranslatorModule, learn_bpe
from paralab.text.words import strict_key
from paralab.training.checkpoints import SafeCheckpointIO
from paralab.training.distributed import is_main_process, process_rank, shared_map
from paralab.training.recipe import Request
from paralab.training.report import layout
from paralab.training.run import Run
from paralab.training.settings import RunSettings
from paralab.training.trainer import fit

log = logging.getLogger(__name__)


NMT = "augment-nmt"


@dataclass
class NmtSettings(RunSettings):
    """Two translators from DATA.SOURCE to DATA.TARGET: one learns from paraphrased targets too.

    Args:
        source: The ending of the file to translate from.
        target: The ending of the file to translate into, which is the one that is paraphrased.
        pairs: How many training pairs to take, at random; null takes all.
        valid: The name of the validation files, without their ending, in the folder of DATA.
            With null, pairs of DATA are held out.
        test: The same for the test files.
        rewording: The paraphrases to add.
        tagged: Start the source of each paraphrase with a tag, so that the translator learns from
            the paraphrases without writing like them.
        network: The size of both translators.
        stage: The training of each. A checkpoint is made at each validation.
        averaged: How many of the last checkpoints to score.
    """

    source: str = "de"
    target: str = "en"
    pairs: int | None = None
    valid: str | None = None
    test: str | None = None
    rewording: Rewording = field(default_factory=Rewording)
    tagged: bool = False
    network: TranslatorSize = field(default_factory=TranslatorSize)
    stage: StageSettings = field(
        default_factory=lambda: StageSettings(learning_rate=2e-3, validations=20)
    )
    averaged: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(1, self, but=["seed", "checkpoint_minutes"])
        require(self.source != self.target, "source and target must differ")
        require(not self.wandb.log_model, "wandb.log_model must be false, as no model is saved")
        require(
            self.averaged <= min(self.stage.validations, self.stage.steps),
            "averaged must be at most stage.validations, and at most stage.steps",
        )


class Splits(NamedTuple):
    train: Lines
    valid: Lines
    test: Lines


def read_pairs(prefix: Path | None, settings: NmtSettings) -> Bitext:
    """Each pair has its source first."""
    if prefix is None:
        sample = sample_bitext()
        return sample._replace(lines=[(b, a) for a, b in sample.lines])
    return read_bitext(prefix, settings.source, settings.target, flags="--source and --target")


def split_pairs(bitext: Bitext, folder: Path, settings: NmtSettings) -> Splits:
    """No training pair has a held-out sentence, on either side."""

    def named(name: str | None, most: int) -> Lines:
        if name is None:
            return []
        if not (lines := read_pairs(folder / name, settings).lines[:most]):
            raise ParalabError(f"The files named {folder / name} have no pairs.")
        return lines

    valid = named(settings.valid, settings.valid_items)
    test = named(settings.test, settings.report_items)
    train, drawn_valid, drawn_test = hold_out(
        bitext._replace(lines=without(bitext.lines, [*valid, *test])),
        0 if valid else settings.valid_items,
        0 if test else settings.report_items,
    )
    if (settings.pairs or 0) > len(train):
        raise ParalabError(
            f"{bitext.label} has {len(train):,} pairs to train on, not {settings.pairs:,}. "
            "Lower --pairs."
        )
    # Not the run's seed: every seed meets the same pairs, and a smaller cut lies within a larger.
    train = random.Random(0).sample(train, len(train))[: settings.pairs]
    return Splits(train, valid or drawn_valid, test or drawn_test)


def augmented(
    lines: Lines, model: Paraphraser, how: Rewording, folder: Path
) -> list[tuple[str, str]]:
    """The processes share whole batches, whose samples do not depend on which of them draws.

    Each keeps its work in `folder`.
    """

    def found(numbers: Sequence[int]) -> list[Found]:
        out, results = folder / str(process_rank()), []
        with Journal.open(out, keep=True) as journal:
            journal.require(how.request, out)
            for number in tqdm(numbers, "paraphrasing", unit=" batches"):
                batch = [Example(text) for _, text in lines[number * BATCH : (number + 1) * BATCH]]
                results += journal.batch(number, partial(reword, model, batch, how, number))
        return results

    more, known = [], {strict_key(target) for _, target in lines}
    results = shared_map(found, range(ceil(len(lines) / BATCH)))
    for (source, target), (paraphrases, _) in zip(lines, results, strict=True):
        more += [(source, target)] * how.originals
        for text, _ in paraphrases:
            if strict_key(text) not in known:
                known.add(strict_key(text))
                more.append((source, " ".join(text.split())))
    return more


def tagged(lines: Lines, originals: Lines, tag: str) -> list[tuple[str, str]]:
    """With the tag before the source of each pair that is not an original."""
    known = set(originals)
    return [(a if (a, b) in known else f"{tag} {a}", b) for a, b in lines]


# The translations of each checkpoint.
Outputs = Sequence[Sequence[str]]


def compare_bleu(original: Outputs, augmented: Outputs, lines: Lines) -> dict[str, Any]:
    before, after = mean_bleu(original, lines), mean_bleu(augmented, lines)
    return {
        "original": _figures(before, original),
        "augmented": _figures(after, augmented),
        "gain": after.minus(before)._asdict(),
    }


def mean_bleu(outputs: Outputs, lines: Lines) -> Tally:
    """A sentence is resampled whole, with its translations from all of the checkpoints."""
    bleu = Bleu()
    counts = [
        [n for text in texts for n in bleu.count(Item(text, source, [target]))]
        for (source, target), *texts in zip(lines, *outputs, strict=True)
    ]
    starts = range(0, len(outputs) * bleu.width, bleu.width)
    return Tally(counts, lambda sums: fmean(bleu.figure(sums[i : i + bleu.width]) for i in starts))


def _figures(bleu: Tally, outputs: Outputs) -> dict[str, Any]:
    """A translation that never ends is empty, so their share could explain a difference."""
    unfinished = 100 * fmean(not text for texts in outputs for text in texts)
    return {"bleu": bleu.value, "interval": bleu.interval, "unfinished": unfinished}


def bleu_signature() -> str:
    return str(sacrebleu.BLEU(tokenize=TOKENIZER, references=[[""]]).get_signature())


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
    bitext, how = read_pairs(request.data, settings), settings.rewording
    splits = split_pairs(bitext, (request.data or Path()).parent, settings)
    everything = bitext._replace(lines=[line for lines in splits for line in lines])
    with Run.open(request, NMT, everything) as run:
        # Only now has each process its own GPU. A fault here still leaves the folder free.
        model = methods.load(how.model, how.overrides)
        model.answers([], how.n, **how.options)
        if is_main_process():
            count_leakage(how.model, [[target] for _, target in splits.test])
        with run.clock.timing("paraphrasing"):
            more = augmented(splits.train, model, how, run.path / "paraphrases")
        del model  # the translators need its memory
        texts = (text for pair in splits.train for text in pair)
        tokenizer, modules = learn_bpe(texts, settings.network.vocabulary), {}
        if settings.tagged:
            more = tagged(more, splits.train, tokenizer.sep_token)
        for name, lines in {"original": splits.train, "augmented": more}.items():
            module = TranslatorModule(asdict(settings.network), tokenizer, **settings.stage.rates)
            data = BitextDataModule(lines, splits.valid, seed=settings.seed)
            fit(module, data, run, settings.stage, [Snapshots(run, name, settings)], name)
            modules[name] = module
        if not is_main_process():
            return None
        held_out = splits.valid if settings.report_split == "valid" else splits.test
        with run.clock.timing("evaluation"):
            figures = _scores(modules, held_out, settings, run)
        counts = {"original": len(splits.train), "augmented": len(more)}
        counts["paraphrases"] = len(set(more) - set(splits.train))
        heading = {"items": len(held_out), "signature": bleu_signature()}
        run.finish([], heading | {"pairs": counts, "scores": figures})
    title = f"BLEU on {len(held_out):,} {settings.report_split} pairs, from {bitext.label}"
    return layout({title: f"{_table(figures, settings.averaged)}\n\n{heading['signature']}"})


def _scores(
    modules: Mapping[str, TranslatorModule], lines: Lines, settings: NmtSettings, run: Run
) -> dict[str, Any]:
    """By the last checkpoints, as in the paper; and by the best, since one may have overfitted."""
    sources, best, last = [source for source, _ in lines], {}, {}
    for name, module in modules.items():
        best[name], outputs = [module.translate(sources)], []
        for path in Snapshots(run, name, settings).paths.values():
            module.load_state_dict(SafeCheckpointIO().load_checkpoint(path)["state_dict"])
            outputs.append(module.translate(sources))
        last[name] = outputs
        write_text(run.path / f"{settings.report_split}-{name}.txt", "\n".join([*outputs[-1], ""]))
    return {
        "last": compare_bleu(**last, lines=lines),
        "best": compare_bleu(**best, lines=lines),
    }


def _table(figures: Mapping[str, Any], averaged: int) -> str:
    cells = [["checkpoints", "original", "augmented", "gain", "95% interval", "p"]]
    for name, key in {f"the last {averaged}": "last", "the best on validation": "best"}.items():
        scores = figures[key]
        bleus = (f"{scores[arm]['bleu']:.2f}" for arm in ("original", "augmented"))
        gain, low, high, p = scores["gain"].values()
        cells.append([name, *bleus, f"{gain:+z.2f}", f"{low:+z.2f} to {high:+z.2f}", f"{p:.3f}"])
    return table(cells)
