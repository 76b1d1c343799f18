"""From line-aligned text to a translator for each direction, with one BPE for both."""

import logging
from dataclasses import asdict
from pathlib import Path

import sacrebleu
import torch

from paralab.data.bitext import Bitext, Lines, hold_out, read_bitext, sample_bitext
from paralab.nets.pretrained import Pretrained, save_pretrained
from paralab.training.distributed import is_main_process
from paralab.training.model_folder import ModelFolder
from paralab.training.opening import try_selector
from paralab.training.report import command, layout
from paralab.training.run import Run
from paralab.translation.network import learn_bpe
from paralab.translation.roundtrip import DIRECTIONS, Leg, RoundTrip
from paralab.translation.settings import TranslatorSettings
from paralab.translation.stage import TranslatorStage

log = logging.getLogger(__name__)


def read(data: Path | None, settings: TranslatorSettings) -> Bitext:
    return sample_bitext() if data is None else read_bitext(data, settings.language, settings.pivot)


def train(settings: TranslatorSettings, bitext: Bitext, run: Run) -> str | None:
    try_selector(run, scores=False)
    lines = [(settings.text.apply(a), settings.text.apply(b)) for a, b in bitext.lines]
    train, valid, test = hold_out(
        bitext._replace(lines=lines), settings.valid_items, settings.report_items
    )
    tokenizer = learn_bpe((text for pair in train for text in pair), settings.network.vocabulary)
    if is_main_process():
        log.info("Training translators on %s, in %s", bitext.label, run.path)
    torch.manual_seed(settings.seed)

    stages = {}
    sides = [(train, valid), (_swapped(train), _swapped(valid))]
    for direction, splits in zip(DIRECTIONS, sides, strict=True):
        stages[direction] = TranslatorStage(tokenizer, settings.network, settings.stage)
        stages[direction].train(direction, *splits, run)
    if not is_main_process():
        return None
    if run.must_save:
        _save(stages, settings, bitext, run)
    held_out = valid if settings.report_split == "valid" else test
    return _report(stages, held_out, settings, bitext, run)


def _swapped(lines: Lines) -> Lines:
    return [(b, a) for a, b in lines]


def _save(
    stages: dict[str, TranslatorStage], settings: TranslatorSettings, bitext: Bitext, run: Run
) -> None:
    legs = []
    for direction, stage in stages.items():
        path, translator = run.checkpoints / direction, stage.translator
        save_pretrained(translator.model, translator.tokenizer, path)
        legs.append(Leg(Pretrained(str(path))))
    saved = {"text": asdict(settings.text)}
    with ModelFolder.create(run.model, "translator", bitext.label, saved) as folder:
        RoundTrip(legs[0], legs[1], stages["back"].translator.pieces).save(folder)
        folder.write_decoding(settings.decoding, settings.bundle)


def _report(
    stages: dict[str, TranslatorStage],
    lines: Lines,
    settings: TranslatorSettings,
    bitext: Bitext,
    run: Run,
) -> str:
    sides = [list(side) for side in zip(*lines, strict=True)]
    scores, rows = {}, []
    for direction, language in zip(DIRECTIONS, (settings.pivot, settings.language), strict=True):
        sources, references = sides
        outputs = stages[direction].translate(sources)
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
