"""From line-aligned text to a translator for each direction, with one BPE for both."""

import logging
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import sacrebleu
import torch

from paralab.data.bitext import Bitext, read_bitext, sample_bitext
from paralab.data.datamodule import Example, PairDataModule
from paralab.decoding.paraphraser import TEXTS_IN_A_BATCH
from paralab.errors import ParalabError
from paralab.nets.pieces import Pieces
from paralab.nets.pretrained import Pretrained, save_pretrained
from paralab.training.callbacks import SAMPLES
from paralab.training.distributed import is_main_process
from paralab.training.model_folder import ModelFolder
from paralab.training.module import Seq2Seq, collate
from paralab.training.report import command, layout
from paralab.training.run import Run
from paralab.training.tracking import Table
from paralab.training.trainer import fit
from paralab.translation.network import TranslatorNetwork, learn_bpe
from paralab.translation.roundtrip import DIRECTIONS, Leg, RoundTrip
from paralab.translation.settings import TranslatorSettings
from paralab.translation.translator import Translator

log = logging.getLogger(__name__)

FEWEST_LINES = 20
HELD_OUT_SHARE = 0.05

Lines = Sequence[tuple[str, str]]


@dataclass
class Shuffled:
    examples: list[Example]

    def draw(self, rng: random.Random) -> list[Example]:
        return rng.sample(self.examples, len(self.examples))


def read(data: Path | None, settings: TranslatorSettings) -> Bitext:
    return sample_bitext() if data is None else read_bitext(data, settings.language, settings.pivot)


def train(settings: TranslatorSettings, bitext: Bitext, run: Run) -> str | None:
    train, valid, test = _split(bitext, settings)
    tokenizer = learn_bpe((text for pair in train for text in pair), settings.network.vocabulary)
    examples = [_encode(lines, tokenizer, settings.network.max_pieces) for lines in (train, valid)]
    if is_main_process():
        log.info("Training translators on %s, in %s", bitext.label, run.path)
        if too_long := len(train) - len(examples[0]):
            log.info("Leaving out %d lines longer than --network.max_pieces", too_long)
    torch.manual_seed(settings.seed)

    translators = {}
    for direction, shown in zip(DIRECTIONS, zip(*valid[:SAMPLES], strict=True), strict=True):
        network = TranslatorNetwork(len(tokenizer), settings.network)
        data = PairDataModule(
            Shuffled(examples[0]), examples[1], collate, settings.stage.batch_size, settings.seed
        )
        translators[direction] = Translator(network.model, tokenizer)
        with run.clock.timing(direction):
            tables = {"samples": partial(_samples, translators[direction], shown)}
            fit(direction, Seq2Seq(network, settings.stage), data, run, tables=tables)
        examples = [[Example(target, source) for source, target in own] for own in examples]
    if not is_main_process():
        return None
    if run.must_save:
        _save(translators, settings, bitext, run)
    held_out = valid if settings.report_split == "valid" else test
    return _report(translators, held_out, settings, bitext, run)


def _samples(translator: Translator, texts: Sequence[str]) -> Table:
    outputs = translator.translate(texts)
    return [{"source": a, "output": b or ""} for a, b in zip(texts, outputs, strict=True)]


def _split(bitext: Bitext, settings: TranslatorSettings) -> tuple[Lines, Lines, Lines]:
    """Train, valid and test. Training has no held-out sentence, on either side."""
    pairs = sorted({(settings.text.apply(a), settings.text.apply(b)) for a, b in bitext.lines})
    texts = sorted({text for text, _ in pairs})
    if len(texts) < FEWEST_LINES:
        raise ParalabError(
            f"{bitext.label} has {len(texts)} distinct lines. Give at least {FEWEST_LINES}."
        )
    share = round(HELD_OUT_SHARE * len(texts))
    sizes = min(share, settings.valid_items), min(share, settings.report_items)
    held_out, translation = random.Random(0).sample(texts, sum(sizes)), dict(pairs)
    lines = [(text, translation[text]) for text in held_out]
    unseen = {text for line in lines for text in line}
    return list(filter(unseen.isdisjoint, pairs)), lines[: sizes[0]], lines[sizes[0] :]


def _encode(lines: Lines, tokenizer: Any, max_pieces: int) -> list[Example]:
    sides = (tokenizer(list(side))["input_ids"] for side in zip(*lines, strict=True))
    examples = [
        Example(*pair) for pair in zip(*sides, strict=True) if max(map(len, pair)) <= max_pieces
    ]
    if not examples:
        raise ParalabError(f"No line has at most {max_pieces} pieces. Raise --network.max_pieces.")
    return examples


def _save(
    translators: dict[str, Translator], settings: TranslatorSettings, bitext: Bitext, run: Run
) -> None:
    legs = []
    for direction, translator in translators.items():
        path = run.checkpoints / direction
        save_pretrained(translator.model, translator.tokenizer, path)
        legs.append(Leg(Pretrained(str(path))))
    saved = {"text": asdict(settings.text)}
    with ModelFolder.create(run.model, "translator", bitext.label, saved) as folder:
        RoundTrip(legs[0], legs[1], Pieces(translators["back"].tokenizer)).save(folder)
        folder.write_decoding(settings.decoding, settings.bundle)


def _report(
    translators: dict[str, Translator],
    lines: Lines,
    settings: TranslatorSettings,
    bitext: Bitext,
    run: Run,
) -> str:
    sides = [list(side) for side in zip(*lines, strict=True)]
    scores, rows = {}, []
    for direction, language in zip(DIRECTIONS, (settings.pivot, settings.language), strict=True):
        sources, references = sides
        outputs = [
            output or ""
            for start in range(0, len(sources), TEXTS_IN_A_BATCH)
            for output in translators[direction].translate(
                sources[start : start + TEXTS_IN_A_BATCH]
            )
        ]
        bleu = sacrebleu.BLEU(tokenize="zh" if language == "zh" else "13a", force=True)
        score = bleu.corpus_score(outputs, [references]).score
        scores[direction] = {"bleu": score, "signature": str(bleu.get_signature())}
        rows.append(f"{direction:6}{score:6.2f}  {sources[0]}  =>  {outputs[0]}")
        sides.reverse()
    run.finish([], {"items": len(lines), "scores": scores})
    return layout(
        {
            f"BLEU on {len(lines):,} held-out lines of {bitext.label}": "\n".join(rows),
            "Try next": command("train", "set2seq", "--translator.model", run.path),
        }
    )
