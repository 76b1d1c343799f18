"""A pretrained decoder-only model, which writes on from its input, behind `FineTuned`'s names."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from paralab.models.pretrained import cache_name, is_recurrent
from paralab.models.vocabulary import PAD


class CausalState(NamedTuple):
    unread: Tensor | None  # before the first step, the inputs: [rows, source length]
    visible: Tensor  # [rows, pieces so far]
    cache: Any = None  # transformers' keys and values

    def select(self, rows: Tensor) -> Self:
        self.cache.reorder_cache(rows)  # in place; search never goes back to an older state
        return self._replace(visible=self.visible[rows])


class Causal(nn.Module):
    """Sources and targets hold piece ids plus 1, which leaves 0 to padding.

    Its output layer stays whole, since architectures differ in what they do to its logits.
    """

    start_token = PAD  # never read: the last piece of the input takes its place

    def __init__(self, model: Any, end: int, dropout: bool = False, shared: int = 0) -> None:
        """Every source opens with the same `shared` pieces, which a search reads only once."""
        super().__init__()
        # A recurrent layer's state cannot always go on by several pieces at once.
        self.shared, self._opening = 0 if is_recurrent(model) else shared, None
        self.model, self.end_token, self.dropout = model, end + 1, dropout
        self._cache_name = cache_name(model)

    def train(self, mode: bool = True) -> Self:
        super().train(mode).model.train(mode and self.dropout)
        return self

    def to_target(self, pieces: Sequence[int], source: list[int]) -> list[int]:
        return [piece + 1 for piece in pieces]

    def to_pieces(self, tokens: Sequence[int], source: list[int]) -> list[int]:
        return [token - 1 for token in tokens]

    def token_pieces(self, source: list[int]) -> list[int]:
        """The piece of each token."""
        return [0, *range(self.model.get_input_embeddings().num_embeddings)]

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """The loss of each target token, [batch, length]; 0 at padding."""
        tokens = torch.cat([_padded_left(source), target[:, :-1]], dim=1)
        logits = self._run(tokens, tokens != PAD, target.shape[1], use_cache=False).logits
        return F.cross_entropy(
            logits.float().flatten(0, 1), target.flatten() - 1, ignore_index=-1, reduction="none"
        ).view_as(target)

    def encode(self, source: Tensor) -> CausalState:
        if not self.shared or (source == PAD).any():  # padding must come first
            return CausalState(_padded_left(source), source[:, :0].bool())
        opening, unread = source[:, : self.shared], source[:, self.shared :]
        if self._opening is None:
            output = self._run(opening[:1], opening[:1] != PAD, 1, use_cache=True)
            self._opening = output[self._cache_name]
        cache: Any = copy.deepcopy(self._opening)
        cache.reorder_cache(source.new_zeros(len(source)))
        return CausalState(unread, opening != PAD, cache)

    def step(self, tokens: Tensor, state: CausalState) -> tuple[Tensor, CausalState]:
        tokens = tokens[:, None] if state.unread is None else state.unread
        visible = torch.cat([state.visible, tokens != PAD], dim=1)
        output = self._run(tokens, visible, 1, use_cache=True, **{self._cache_name: state.cache})
        following = F.pad(output.logits[:, 0].float().log_softmax(-1), (1, 0), value=-torch.inf)
        return following, CausalState(None, visible, output[self._cache_name])

    def _run(self, tokens: Tensor, visible: Tensor, last: int, **options: Any) -> Any:
        """With the logits of the `last` positions alone."""
        return self.model(
            input_ids=(tokens - 1).clamp(min=0),
            attention_mask=visible.long(),
            position_ids=(visible.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            logits_to_keep=last,
            **options,
        )


def _padded_left(source: Tensor) -> Tensor:
    return source.gather(1, (source != PAD).int().argsort(dim=1, stable=True))
