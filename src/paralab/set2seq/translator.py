"""A translator to train from scratch, in Hugging Face's format so that it loads like any other."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import sacrebleu
import torch
import torch.nn.functional as F
from pytorch_lightning import Callback
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from torch import Tensor, nn
from transformers import M2M100Config, M2M100ForConditionalGeneration, PreTrainedTokenizerFast

from paralab.config import StageSettings
from paralab.data.bitext import Bitext, Lines, hold_out, read_bitext, sample_bitext
from paralab.data.text_datamodule import PairDataModule, Shuffled
from paralab.errors import ParalabError
from paralab.inference.paraphraser import TEXTS_IN_A_BATCH
from paralab.model_folder import ModelFolder
from paralab.models.pretrained import Pretrained, save_pretrained
from paralab.models.vocabulary import BOS, EOS, PAD, Example
from paralab.set2seq.roundtrip import DIRECTIONS, Leg, RoundTrip, Translator
from paralab.set2seq.settings import TranslatorSettings, TranslatorSize
from paralab.training.distributed import is_main_process
from paralab.training.module import Seq2Seq, collate
from paralab.training.report import command, layout, try_selector
from paralab.training.run import Run
from paralab.training.tracking import Table
from paralab.training.trainer import SAMPLES, fit

log = logging.getLogger(__name__)


# In the order of the ids in nets.vocabulary, so that the same training module serves.
SPECIAL_PIECES = ["<pad>", "<s>", "</s>", "<sep>", "<unk>"]


def learn_bpe(lines: Iterable[str], size: int) -> Any:
    bpe = Tokenizer(models.BPE(unk_token="<unk>"))
    bpe.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
    )
    bpe.decoder = decoders.Metaspace()
    bpe.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", EOS)])
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=SPECIAL_PIECES, show_progress=False
    )
    bpe.train_from_iterator(lines, trainer)
    roles = ["pad_token", "bos_token", "eos_token", "sep_token", "unk_token"]
    return PreTrainedTokenizerFast(
        tokenizer_object=bpe, **dict(zip(roles, SPECIAL_PIECES, strict=True))
    )


class TranslatorNetwork(nn.Module):
    """M2M100's architecture is the standard Transformer with pre-norm layers."""

    def __init__(self, tokens: int, size: TranslatorSize) -> None:
        super().__init__()
        sides: dict[str, Any] = {}
        for side in ("encoder", "decoder"):
            sides[f"{side}_layers"] = size.layers
            sides[f"{side}_attention_heads"] = size.heads
            sides[f"{side}_ffn_dim"] = size.feedforward
            sides[f"{side}_layerdrop"] = 0.0
        config = M2M100Config(
            vocab_size=tokens,
            d_model=size.width,
            init_std=size.width**-0.5 / 2,
            dropout=size.dropout,
            attention_dropout=0.0,
            pad_token_id=PAD,
            bos_token_id=BOS,
            eos_token_id=EOS,
            decoder_start_token_id=BOS,
            **sides,
        )
        self.model = M2M100ForConditionalGeneration(config)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target token that is not padding."""
        states = self.model.model(
            input_ids=source,
            attention_mask=source != PAD,
            decoder_input_ids=F.pad(target[:, :-1], (1, 0), value=BOS),
            use_cache=False,
        )[0]
        real = target != PAD
        return F.cross_entropy(self.model.lm_head(states[real]), target[real], reduction="none")


class TranslatorStage:
    def __init__(self, tokenizer: Any, size: TranslatorSize, stage: StageSettings) -> None:
        network = TranslatorNetwork(len(tokenizer), size)
        self.module, self.max_pieces = Seq2Seq(network, stage), size.max_pieces
        self.translator = Translator(network.model, tokenizer)

    def train(
        self, name: str, train: Lines, valid: Lines, run: Run, callbacks: Sequence[Callback] = ()
    ) -> None:
        """From each pair's first sentence to its second."""
        examples, batch_size = self._encode(train), self.module.stage.batch_size
        if (too_long := len(train) - len(examples)) and is_main_process():
            log.info("%s: leaving out %d lines longer than --network.max_pieces", name, too_long)
        data = PairDataModule(
            Shuffled(examples), self._encode(valid), collate, batch_size, run.settings.seed
        )
        with run.clock.timing(name):
            fit(name, self.module, data, run, callbacks, {"samples": lambda: self._samples(valid)})

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Greedily. A translation that does not end is empty."""
        ordered = sorted(set(texts), key=lambda text: (len(text), text))
        found: dict[str, str | None] = {}
        for start in range(0, len(ordered), TEXTS_IN_A_BATCH):
            batch = ordered[start : start + TEXTS_IN_A_BATCH]
            found.update(zip(batch, self.translator.translate(batch), strict=True))
        return [found[text] or "" for text in texts]

    def _samples(self, lines: Lines) -> Table:
        texts = [source for source, _ in lines[:SAMPLES]]
        outputs = self.translate(texts)
        return [{"source": a, "output": b} for a, b in zip(texts, outputs, strict=True)]

    def _encode(self, lines: Lines) -> list[Example]:
        tokenizer, most = self.translator.tokenizer, self.max_pieces
        sides = (tokenizer(list(side))["input_ids"] for side in zip(*lines, strict=True))
        pairs = zip(*sides, strict=True)
        if not (examples := [Example(*pair) for pair in pairs if max(map(len, pair)) <= most]):
            raise ParalabError(f"No line has at most {most} pieces. Raise --network.max_pieces.")
        return examples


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
