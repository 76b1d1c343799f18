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
        "original": {"bleu": before.value, "interval": before.interval},
        "augmented": {"bleu": after.value, "interval": after.interval},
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


def signature() -> str:
    return str(sacrebleu.BLEU(tokenize=TOKENIZER, references=[[""]]).get_signature())
