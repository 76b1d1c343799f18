"""LoRA (Hu et al. 2022), through peft. An adapter's folder has peft's own format."""

import gc
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from paralab.config import one_line
from paralab.errors import ParalabError
from paralab.models.pretrained import Pretrained

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
# An update is scaled by this over the rank, so that one learning rate suits any rank.
ALPHA = 16
# Without T5's queries and keys, which are small beside its other weights and want a lower rate.
T5_LAYERS = ("v", "o", "wi", "wi_0", "wi_1", "wo")


def with_lora(model: Any, rank: int, targets: Sequence[str] = (), alpha: float = ALPHA) -> Any:
    """A PeftModel around `model`, which is frozen and gains a pair of factors in each target.

    With no `targets`, they are all its linear layers but the output layer.
    """
    import peft  # it takes seconds

    config = peft.LoraConfig(
        r=rank,
        lora_alpha=alpha,  # type: ignore[arg-type]
        target_modules=list(targets) or "all-linear",
        fan_in_fan_out=any(type(module).__name__ == "Conv1D" for module in model.modules()),
    )
    try:
        adapted = peft.get_peft_model(model, config)
    except ValueError as error:
        raise ParalabError(f"Bad setting: lora_targets: {one_line(error)[:200]}.") from error
    for layer in adapted.modules():
        if type(layer) is peft.tuners.lora.Linear:
            layer.forward = partial(_adapted_output, layer)  # type: ignore[method-assign]
    return adapted


def _adapted_output(layer: Any, x: Tensor) -> Tensor:
    """What peft computes. A CPU is several times as quick with the thin factors laid out so."""
    rows = x.reshape(-1, x.shape[-1])
    up = (layer.scaling["default"] * layer.lora_B["default"].weight.T).contiguous()
    output = torch.addmm(layer.base_layer(rows), layer.lora_A["default"](rows), up)
    return output.view(*x.shape[:-1], output.shape[1])


def omit_frozen_weights(network: nn.Module) -> None:
    """From its checkpoints, which would else hold the whole pretrained model each time."""

    def frozen() -> set[str]:
        weights = network.named_parameters(remove_duplicate=False)
        return {name for name, weight in weights if not weight.requires_grad}

    def on_save(_: nn.Module, state: dict[str, Any], prefix: str, *__: Any) -> None:
        for name in frozen():
            state.pop(prefix + name, None)

    def on_load(_: nn.Module, state: dict[str, Any], prefix: str, *__: Any) -> None:
        state.update({prefix + name: network.get_parameter(name) for name in frozen()})

    network.register_state_dict_post_hook(on_save)
    network.register_load_state_dict_pre_hook(on_load)


def save_adapter(adapted: Any, base: str, path: Path) -> None:
    """In 16 bits, which halves it. `base` is a public NAME@REVISION, or a place in the folder."""
    import peft

    config = adapted.peft_config["default"]
    targets = sorted(config.target_modules)
    location, _, revision = base.partition("@")
    fields = {
        "peft_type": "LORA",
        "base_model_name_or_path": location,
        "revision": revision or None,
    }
    fields |= {"r": config.r, "lora_alpha": config.lora_alpha}
    weights = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    path.mkdir()
    (path / CONFIG).write_text(json.dumps({**fields, "target_modules": targets}, indent=1) + "\n")
    (path / WEIGHTS).write_bytes(save({name: w.half().cpu() for name, w in weights.items()}))


def base_of(adapter: Path) -> str:
    """As `save_adapter` was told it."""
    config = json.loads((adapter / CONFIG).read_bytes())
    return "@".join(filter(None, [config["base_model_name_or_path"], config["revision"]]))


def with_adapter(model: Any, adapter: Path, name: str) -> Any:
    """As `with_lora`, with the factors in an adapter's folder. `name` is the model's."""
    import peft

    try:
        # Only these: other fields of a LoraConfig can name code to import.
        config = json.loads((adapter / CONFIG).read_bytes())
        adapted = with_lora(model, config["r"], config["target_modules"], config["lora_alpha"])
        found: Any = peft.set_peft_model_state_dict(adapted, load_file(adapter / WEIGHTS))
        if found.unexpected_keys or any("lora_" in name for name in found.missing_keys):
            raise ValueError("its weights are for other layers")
    except (OSError, ValueError, LookupError, RuntimeError, SafetensorError) as error:
        raise ParalabError(
            f"The adapter in {adapter} does not fit {name}: {one_line(error)[:200]}."
        ) from error
    return adapted


def merged(base: Pretrained, adapter: Path | None = None) -> Any:
    """The generator, with any adapter added into its weights."""
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are left alone
        model = base.generator()
        if adapter is None:
            return model
        adapted = with_adapter(model, adapter, base.location)
        adapted.merge_adapter()  # `merge_and_unload` would rewrite Flan-T5's config
        model = adapted.unload()
    del adapted
    gc.collect()  # the adapter's layers are in cycles, and would keep the weights after the model
    return model
