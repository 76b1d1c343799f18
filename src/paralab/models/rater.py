"""A rater: a public cross-encoder, adapted to tell whether people would accept a paraphrase.

The adapters in models/raters/ are made by experiments/raters/fit.py.
"""

import copy
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, Self

import torch
from cachetools import LRUCache
from safetensors import safe_open
from torch import Tensor, nn

from paralab.models.devices import best_device, device_of
from paralab.models.pretrained import CLASSIFIER, Pretrained, map_pairs, pair_tokens

MAX_TOKENS = 512  # of a source and its output together
RECALLED = 10_000  # pairs


class Adapter(NamedTuple):
    """LoRA's two factors for each adapted matrix, the heads, and what was measured of them."""

    weights: dict[str, Tensor]
    card: dict[str, Any]

    @classmethod
    def named(cls, name: str) -> Self:
        return cls.read(Path(str(files("paralab.models") / "raters" / f"{name}.safetensors")))

    @classmethod
    def read(cls, path: Path) -> Self:
        with safe_open(path, "pt") as file:
            weights = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
            return cls(weights, json.loads(file.metadata()["card"]))

    def fits(self, encoder: Any) -> bool:
        return fingerprint(encoder) == self.card["fingerprint"]


def fingerprint(encoder: Any) -> str:
    """Tells a model by its classifier's weights, since a copy in a folder has lost its name."""
    last = [weight for weight in encoder.parameters() if weight.dim() == 2][-1]
    return hashlib.sha256(last.detach().cpu().numpy().tobytes()).hexdigest()[:16]


class _NearBias:
    """DeBERTa's attention to positions, for the distances that occur and not for all 512."""

    def __init__(self, attention: Any) -> None:
        self.attention, self._projected = attention, dict[str, Tensor]()

    def __call__(
        self, query: Tensor, key: Tensor, distances: Any, table: Tensor, scale: int
    ) -> Tensor:
        near, middle = copy.copy(self.attention), self.attention.pos_ebd_size
        near.pos_ebd_size = span = min(query.size(-2), middle)
        rows = slice(middle - span, middle + span)
        if not torch.is_inference_mode_enabled():  # the weights may be about to change
            self._projected.clear()
        else:
            for name in ("query_proj", "key_proj"):
                if name not in self._projected:
                    self._projected[name] = getattr(self.attention, name)(table[None])
                vars(near)[name] = lambda _, name=name: self._projected[name][:, rows]
        bias = type(near).disentangled_attention_bias
        return bias(near, query, key, distances, table[rows], scale)


def _exactly(layer: Any, x: Tensor) -> Tensor:
    """A batch's shape changes the order of a product's sums. In float64, float32 shows no trace."""
    return nn.functional.linear(x.double(), layer.weight.double(), layer.bias.double())


class Rater(nn.Module):
    """Reads a source and an output together, and gives the log-odds of two verdicts."""

    def __init__(self, encoder: Any, tokenizer: Any) -> None:
        super().__init__()
        self.encoder, self.tokenizer = encoder, tokenizer
        self._recent, self._lock = LRUCache[tuple[str, str], list[float]](RECALLED), Lock()
        for module in encoder.modules():
            if hasattr(module, "pos_ebd_size"):
                module.disentangled_attention_bias = _NearBias(module)
        if isinstance(classifier := getattr(encoder, "classifier", None), nn.Linear):
            classifier.register_forward_hook(lambda layer, inputs, _: _exactly(layer, *inputs))
        width, layers = encoder.config.hidden_size, encoder.config.num_hidden_layers
        # The last layers of a classifier have forgotten much of the grammar.
        self.read_layers = layers // 2, 3 * layers // 4, layers
        self.heads = nn.ModuleDict(
            {
                "prior": nn.Linear(encoder.config.num_labels, 1),
                "pair": nn.Linear(width, 1),
                "words": nn.Linear(len(self.read_layers) * width, 2),
            }
        )

    @classmethod
    def load(cls, adapter: Adapter, base: Any = None) -> Self:
        """In float32. `base` is an encoder and its tokenizer, if they are loaded already."""
        source = Pretrained.find(adapter.card["base"])
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers are left alone
            rater = cls(*base or (source.model(CLASSIFIER), source.tokenizer()))
        with torch.no_grad():
            for name, weight in rater.named_parameters():
                if name in adapter.weights:
                    weight.copy_(adapter.weights[name])
                elif f"{name}.up" in adapter.weights:
                    weight.addmm_(adapter.weights[f"{name}.up"], adapter.weights[f"{name}.down"])
        return rater.to(best_device()).eval()

    def forward(self, pairs: Sequence[tuple[str, str]]) -> Tensor:
        """[pairs, 2]: that the meaning is kept, and that the output has no new fault of grammar.

        Each token may object, so one bad word is enough however long the sentence is.
        """
        tokens = pair_tokens(self.tokenizer, pairs, MAX_TOKENS).to(device_of(self))
        found = self.encoder(**tokens, output_hidden_states=True)
        states = torch.cat([found.hidden_states[layer] for layer in self.read_layers], -1)
        with torch.autocast(states.device.type, enabled=False):
            objections = _exactly(self.heads["words"], states)
            objections = objections.masked_fill(
                tokens["attention_mask"][..., None] == 0, -torch.inf
            )
            meaning, grammar = -objections.logsumexp(1).T
            meaning = meaning + _exactly(self.heads["prior"], found.logits)[:, 0]
            meaning = meaning + _exactly(self.heads["pair"], found.hidden_states[-1][:, 0])[:, 0]
        return torch.stack([meaning, grammar], 1).float()

    @torch.inference_mode()
    def rate(self, pairs: Sequence[tuple[str, str]], task: str | None = None) -> list[list[float]]:
        """`forward`, in batches. A `task` names a progress bar."""
        return map_pairs(
            lambda batch: self(batch).tolist(), pairs, self.encoder, self.tokenizer, task
        )

    def recall(
        self, pairs: Sequence[tuple[str, str]], task: str | None = None
    ) -> list[list[float]]:
        """`rate`, of a rater that learns no more. A wider search, or another system, brings many
        of the same pairs again."""
        with self._lock:
            found = {pair: self._recent[pair] for pair in pairs if pair in self._recent}
        new = [pair for pair in pairs if pair not in found]
        found.update(zip(new, self.rate(new, task), strict=True))
        with self._lock:
            self._recent.update(found)
        return [found[pair] for pair in pairs]

    def takes(self, source: str, output: str) -> bool:
        """Whether it can read the whole of both."""
        tokens = self.tokenizer(source, output, split_special_tokens=True, verbose=False)
        return len(tokens["input_ids"]) <= MAX_TOKENS
