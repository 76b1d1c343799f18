"""set2seq from a pretrained T5, whose encoder is made blind to the order of words."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.errors import ParalabError
from paralab.inference.runtime import load_generator
from paralab.inference.settings import Precision
from paralab.model_folder import ModelFolder
from paralab.models import lora
from paralab.models.devices import device_of
from paralab.models.pretrained import Pretrained
from paralab.models.seq2seq import PretrainedDecoder
from paralab.models.t5 import T5
from paralab.models.vocabulary import PAD, Example, Pieces, pad
from paralab.set2seq.roundtrip import RoundTrip

ADAPTER, BASE = "adapter", "./set2seq"
RANK = 32
# Pieces of different words have the mean of T5's biases for these distances, on either side.
APART = range(2, 9)


class BlindT5(PretrainedDecoder):
    """T5 knows of order only by a bias on attention. Here that holds only within each word."""

    _t5: T5

    def __init__(self, model: Any, positions: bool) -> None:
        super().__init__(model)
        self.positions = positions

    def _encode(self, source: Tensor, visible: Tensor) -> Tensor:
        stack, words = self.model.get_encoder(), (source < 0).cumsum(1)
        bias_of = stack.block[0].layer[0].SelfAttention.compute_bias
        bias = bias_of(source.shape[1], source.shape[1])
        if not self.positions:
            near = bias_of(APART.stop, APART.stop)
            apart = (near[..., :1, APART] + near[..., APART, :1].mT).mean(-1, keepdim=True) / 2
            bias = bias.where(words[:, None, :, None] == words[:, None, None], apart)
        return self._t5.encode((source.abs() - 1).clamp(min=0), visible, bias)

    def read(self, source: Tensor, visible: Tensor, pieces: Tensor, wanted: Tensor) -> Tensor:
        return self.follow(self._encode(source, visible), visible, pieces, wanted)


class SetT5(nn.Module):
    """A source or a target holds piece ids plus 1, which leaves 0 to padding. In a source, the
    piece that opens a word is negative."""

    common: Tensor

    def __init__(self, model: Any, common: Sequence[int], positions: bool) -> None:
        super().__init__()
        self.model, self.t5 = model.eval(), BlindT5(model, positions)
        self.start: int = model.generation_config.decoder_start_token_id
        self.register_buffer("common", torch.tensor(common, dtype=torch.long), persistent=False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode).model.eval()  # in so few passes, dropout only slows it
        return self

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target piece. Its rivals are only the common pieces and the batch's,
        since the whole output layer would be a third of the cost."""
        real, pieces = target != PAD, (target - 1).clamp(min=0)
        states = self.t5.read(
            source, source != PAD, F.pad(pieces[:, :-1], (1, 0), value=self.start), real
        )
        offered = torch.cat([self.common, pieces[real], source[source != PAD].abs() - 1]).unique()
        logits = F.linear(states[real], self.model.get_output_embeddings().weight[offered])
        wanted = torch.searchsorted(offered, pieces[real])
        return F.cross_entropy(logits.float(), wanted, reduction="none")


class PretrainedWordSetDecoder:
    """A frozen T5 with a LoRA. It can write any piece, and knows words that the corpus lacks.

    Args:
        base: The T5, whose pieces must be the translator's.
        common: The corpus's commonest pieces, for training.
        adapter: A trained LoRA, or None for a new one.
        precision: The number format of a trained one.
    """

    def __init__(
        self,
        base: Pretrained,
        pieces: Pieces,
        positions: bool,
        common: Sequence[int] = (),
        adapter: Path | None = None,
        precision: Precision = "auto",
    ) -> None:
        self.base, self.pieces, self.positions, self.adapter = base, pieces, positions, adapter
        if adapter:
            model = load_generator(base, adapter, precision)
        else:
            self._adapted = lora.with_lora(model := base.model(), RANK, lora.T5_LAYERS)
        self.network = SetT5(model, common, positions)
        lora.omit_frozen_weights(self.network)
        self.start_token, self.end_token = self.network.start, pieces.end

    @staticmethod
    def find(name: str, pieces: Pieces) -> Pretrained:
        base = Pretrained.find(name)
        if base.config().model_type != "t5":
            raise ParalabError(f"set2seq can start only from a T5, and {name} is not one.")
        if Pieces(base.tokenizer()).ids != pieces.ids:
            raise ParalabError(
                f"Vocabulary mismatch: {name} writes other pieces than the translator. Name a T5 "
                "that has the translator's, or train from scratch with --pretrained null."
            )
        return base

    @classmethod
    def load(cls, folder: ModelFolder, trip: RoundTrip, positions: bool) -> Self:
        with folder.reading(ADAPTER) as adapter:
            base = folder.locate(lora.base_of(adapter))
        return cls(cls.find(base, trip.pieces), trip.pieces, positions, (), adapter, trip.precision)

    def write_to(self, folder: ModelFolder) -> None:
        base = folder.adopt(str(self.base), self.base.generator_kind(), BASE)
        if self.adapter:
            with torch.random.fork_rng(devices=[]):  # the caller's random numbers are left alone
                model = self.base.model()
                self._adapted = lora.with_adapter(model, self.adapter, self.base.location)
        lora.save_adapter(self._adapted, base, folder.path / ADAPTER)

    def example(self, words: Sequence[str], pieces: Sequence[int]) -> Example:
        return Example(self._tokens(words), [piece + 1 for piece in (*pieces, self.end_token)])

    def read(self, word_sets: Sequence[Sequence[str]]) -> Tensor:
        """What `encode` takes."""
        return pad(list(map(self._tokens, word_sets))).to(device_of(self.network))

    def encode(self, source: Tensor) -> Any:
        return self.network.t5.start(source, source != PAD)

    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, Any]:
        states, state = self.network.t5.step(tokens, state)
        logits = self.network.t5.output_layer(slice(self.pieces.size))(states).float()
        logits[:, self._unwritten] = -torch.inf
        return logits.log_softmax(-1), state

    @cached_property
    def _unwritten(self) -> list[int]:
        return sorted(self.pieces.specials - {self.end_token})

    def _tokens(self, words: Sequence[str]) -> list[int]:
        spelled = [*filter(None, map(self.pieces.of_word, words)), (self.end_token,)]
        return [t for first, *rest in spelled for t in (-1 - first, *(p + 1 for p in rest))]
