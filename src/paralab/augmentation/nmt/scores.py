"""BLEU averaged over a translator's checkpoints, and the paired test of two translators."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import sacrebleu

from paralab.data.bitext import Lines
from paralab.evaluation.bootstrap import Tally
from paralab.evaluation.metrics import TOKENIZER, Bleu, Item

# The translations of each checkpoint.
Outputs = Sequence[Sequence[str]]


def compare(original: Outputs, augmented: Outputs, lines: Lines) -> dict[str, Any]:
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


def signature() -> str:
    return str(sacrebleu.BLEU(tokenize=TOKENIZER, references=[[""]]).get_signature())
