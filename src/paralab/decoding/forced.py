"""The probability of given outputs. Those of one input share the steps of a common beginning."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from paralab.decoding.step import Stepper
from paralab.nets.vocabulary import pad


@torch.inference_mode()
def forced_losses(
    model: Stepper, source: Any, inputs: Tensor, outputs: Sequence[Sequence[int]]
) -> list[float]:
    """Each output's cross-entropy per token, given the input whose number `inputs` holds.

    An output ends with its end token. A negative token is read, but not scored.
    """
    tokens, lengths = pad(outputs).to(inputs.device), inputs.new_tensor(list(map(len, outputs)))
    totals = torch.zeros(len(outputs), device=inputs.device)
    rows, state = inputs.clone(), model.encode(source)
    latest = inputs.new_full((int(inputs.max()) + 1,), model.start_token)
    for position, token in enumerate(tokens.T):
        log_probabilities, state = model.step(latest, state)
        scored = (position < lengths) & (token >= 0)
        totals[scored] -= log_probabilities[rows[scored], token[scored]]
        if (live := position + 1 < lengths).any():
            branches = torch.stack([rows, token])[:, live]
            (parents, latest), rows[live] = branches.unique(dim=1, return_inverse=True)
            state = state.select(parents)
    return (totals / (tokens > 0).sum(1)).tolist()
