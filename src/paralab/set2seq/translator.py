"""`paralab train translator`: a Transformer for each direction, with one BPE for both.

They are in Hugging Face's format, so that they load like any other translator.
"""

import logging
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import sacrebleu
import torch.nn.functional as F
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from torch import Tensor, nn
from transformers import M2M100Config, M2M100ForConditionalGeneration, PreTrainedTokenizerFast

from paralab.config import build_settings
from paralab.data.batching import map_by_length
from paralab.data.bitext import Bitext, Lines, hold_out, read_bitext, sample_bitext
from paralab.data.pairs import TextPair
from paralab.data.text_datamodule import BitextDataModule, TextBatch
from paralab.errors import ParalabError
from paralab.evaluation.metrics import Bleu
from paralab.inference.paraphraser import Paraphraser
from paralab.models.pretrained import Pretrained, save_pretrained
from paralab.models.vocabulary import BOS, EOS, PAD, Example
from paralab.set2seq.roundtrip import DIRECTIONS, Leg, RoundTrip, RoundTripParaphraser, Translator
from paralab.set2seq.settings import TranslatorSettings, TranslatorSize
from paralab.training.distributed import is_main_process
from paralab.training.module import SAMPLES, Seq2SeqModule, Vocabularies
from paralab.training.report import command, layout
from paralab.training.run import Run
from paralab.training.tracking import Table, sample_row
from paralab.training.trainer import fit

log = logging.getLogger(__name__)


# In the order of the ids in models.vocabulary, so that the same training module serves.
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
    return _wrapped(bpe)


def _wrapped(bpe: Tokenizer) -> Any:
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


class TranslatorModule(Seq2SeqModule):
    """Learns to translate each source of a BitextDataModule into its target.

    Args:
        network: Changes to the settings of that name, as in {"layers": 6}.
        tokenizer: From `learn_bpe`, to share one between modules; else it learns its own.
        options: `learning_rate` and `weight_decay`.
    """

    def __init__(
        self, network: Mapping[str, Any] | None = None, tokenizer: Any = None, **options: float
    ) -> None:
        super().__init__(**options)
        self.save_hyperparameters(ignore="tokenizer")
        self.size, self.tokenizer = build_settings(TranslatorSize, network or {}), tokenizer
        self.bleu, self._samples = Bleu(sync_on_compute=False), list[dict[str, str]]()

    def read_vocabularies(self, data: BitextDataModule) -> Vocabularies:
        texts = (text for line in data.train for text in line)
        self.tokenizer = self.tokenizer or learn_bpe(texts, self.size.vocabulary)
        self.validation_pairs(data)  # any fault of theirs shows before training
        too_long = len(data.train) - len(self.training_pairs(data, random.Random(0)))
        if too_long and is_main_process():
            log.info("Leaving out %d lines longer than --network.max_pieces", too_long)
        return {"bpe": self.tokenizer.backend_tokenizer.to_str()}

    def build(self, vocabularies: Vocabularies) -> None:
        self.tokenizer = _wrapped(Tokenizer.from_str(vocabularies["bpe"]))
        self.network = TranslatorNetwork(len(self.tokenizer), self.size)
        self.translator = Translator(self.network.model, self.tokenizer)

    def training_pairs(self, data: BitextDataModule, rng: random.Random) -> list[TextPair]:
        return self._fitting(data.training_pairs(rng))

    def validation_pairs(self, data: BitextDataModule) -> list[TextPair]:
        return self._fitting(data.validation_pairs())

    def lengths(self, data: Any, pairs: Sequence[TextPair]) -> list[tuple[int, int]]:
        return [(len(source), len(target)) for source, target in self.encode(TextBatch.of(pairs))]

    def encode(self, batch: TextBatch, rng: random.Random | None = None) -> list[Example]:
        sides = (self.tokenizer(side)["input_ids"] for side in (batch.sources, batch.targets))
        return list(map(Example, *sides))

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Greedily. A translation that does not end is empty."""
        with self.without_autocast():
            found = map_by_length(self.translator.translate, texts, Paraphraser.reads_ahead)
        return [text or "" for text in found]

    def validation_step(self, batch: TextBatch, index: int) -> None:
        super().validation_step(batch, index)
        if index == 0:
            shown = batch.sources[:SAMPLES]
            self._samples = list(map(sample_row, shown, self.translate(shown), batch.references))

    def test_step(self, batch: TextBatch, index: int) -> None:
        self.bleu.update(self.translate(batch.sources), batch.sources, batch.references)
        self.log("test/bleu", self.bleu, batch_size=len(batch.sources))

    def predict_step(self, batch: TextBatch | Sequence[str], index: int) -> list[str]:
        return self.translate(batch.sources if isinstance(batch, TextBatch) else batch)

    def tables(self) -> dict[str, Table]:
        return {"samples": self._samples}

    def _fitting(self, pairs: list[TextPair]) -> list[TextPair]:
        most, lengths = self.size.max_pieces, self.lengths(None, pairs)
        kept = [pair for pair, sides in zip(pairs, lengths, strict=True) if max(sides) <= most]
        if not kept:
            raise ParalabError(f"No line has at most {most} pieces. Raise --network.max_pieces.")
        return kept


def read(data: Path | None, settings: TranslatorSettings) -> Bitext:
    return sample_bitext() if data is None else read_bitext(data, settings.language, settings.pivot)


def train(settings: TranslatorSettings, bitext: Bitext, run: Run) -> str | None:
    lines = [(settings.text.apply(a), settings.text.apply(b)) for a, b in bitext.lines]
    train, valid, test = hold_out(
        bitext._replace(lines=lines), settings.valid_items, settings.report_items
    )
    tokenizer = learn_bpe((text for pair in train for text in pair), settings.network.vocabulary)
    modules, sides = {}, [(train, valid), (_swapped(train), _swapped(valid))]
    for direction, splits in zip(DIRECTIONS, sides, strict=True):
        module = TranslatorModule(asdict(settings.network), tokenizer, **settings.stage.rates)
        data = BitextDataModule(*splits, seed=settings.seed)
        fit(module, data, run, settings.stage, name=direction)
        modules[direction] = module
    if not is_main_process():
        return None

    for direction, module in modules.items():
        save_pretrained(module.network.model, module.tokenizer, run.checkpoints / direction)
    forth, back = (Leg(Pretrained(str(run.checkpoints / direction))) for direction in DIRECTIONS)
    trip = RoundTrip(forth, back, modules["back"].translator.pieces)
    run.save(RoundTripParaphraser(trip, settings.text, decoding=settings.decoding))
    return _report(modules, valid if settings.report_split == "valid" else test, settings, run)


def _swapped(lines: Lines) -> Lines:
    return [(b, a) for a, b in lines]


def _report(
    modules: dict[str, TranslatorModule], lines: Lines, settings: TranslatorSettings, run: Run
) -> str:
    sides = [list(side) for side in zip(*lines, strict=True)]
    scores, rows = {}, []
    for direction, language in zip(DIRECTIONS, (settings.pivot, settings.language), strict=True):
        sources, references = sides
        outputs = modules[direction].translate(sources)
        bleu = sacrebleu.BLEU(tokenize="zh" if language == "zh" else "13a", force=True)
        score = bleu.corpus_score(outputs, [references]).score
        scores[direction] = {"bleu": score, "signature": str(bleu.get_signature())}
        rows.append(f"{direction:6}{score:6.2f}  {sources[0]}  =>  {outputs[0]}")
        sides.reverse()
    run.finish([], {"items": len(lines), "scores": scores})
    return layout(
        {
            f"BLEU on {len(lines):,} held-out lines of {run.dataset}": "\n".join(rows),
            "Try next": command("train", "set2seq", "--translator.model", run.path),
        }
    )
