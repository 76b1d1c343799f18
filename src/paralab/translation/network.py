"""A translator to train from scratch, in Hugging Face's format so that it loads like any other."""

from collections.abc import Iterable
from typing import Any

import torch.nn.functional as F
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from torch import Tensor, nn
from transformers import M2M100Config, M2M100ForConditionalGeneration, PreTrainedTokenizerFast

from paralab.nets.vocabulary import BOS, EOS, PAD
from paralab.translation.settings import TranslatorSize

# In the order of the ids in nets.vocabulary, so that the same training module serves.
SPECIALS = ["<pad>", "<s>", "</s>", "<sep>", "<unk>"]


def learn_bpe(lines: Iterable[str], size: int) -> Any:
    bpe = Tokenizer(models.BPE(unk_token="<unk>"))
    bpe.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
    )
    bpe.decoder = decoders.Metaspace()
    bpe.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", EOS)])
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=SPECIALS, show_progress=False)
    bpe.train_from_iterator(lines, trainer)
    roles = ["pad_token", "bos_token", "eos_token", "sep_token", "unk_token"]
    return PreTrainedTokenizerFast(tokenizer_object=bpe, **dict(zip(roles, SPECIALS, strict=True)))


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
