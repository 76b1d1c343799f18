"""A pretrained model, made ready to run in a number format. A conversion is kept in the cache."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from paralab.data.files.file import cache_dir
from paralab.errors import ParalabError
from paralab.inference.settings import Precision
from paralab.io import is_partial, remove, staged
from paralab.model_folder import fingerprint
from paralab.models import int8
from paralab.models.devices import best_device
from paralab.models.lora import merged
from paralab.models.pretrained import Pretrained, quietly

log = logging.getLogger(__name__)

ROUNDING = 1  # rises with any change to what a cached file holds


def number_format(precision: Precision, device: torch.device | None = None) -> Precision:
    """What `precision` comes to on that device, or else on the best one."""
    has_int8 = int8.runs_on(device or best_device())
    if precision == "int8" and not has_int8:
        raise ParalabError("The precision int8 needs an x86 CPU with AVX2, and no GPU in use.")
    return ("int8" if has_int8 else "float32") if precision == "auto" else precision


def convert(model: Any, precision: Precision, device: torch.device | None = None) -> Any:
    """The model itself, in that format."""
    if (kind := number_format(precision, device)) != "int8":
        return model.to(device or best_device(), getattr(torch, kind)).eval()
    int8.round_layers(model)
    return _exact(model)


def load_generator(
    base: Pretrained, adapter: Path | None, precision: Precision, device: torch.device | None = None
) -> Any:
    """With any adapter added into its weights. A model in a folder may change, so is not cached."""
    if number_format(precision, device) != "int8" or not base.revision:
        return convert(merged(base, adapter), precision, device)
    path = cached("int8", base, adapter, ROUNDING, lambda to: _write(merged(base, adapter), to))
    model = base.generator()  # its file is mapped, and what is replaced is never read
    try:
        with safe_open(path / "weights.safetensors", "pt", backend="pread") as file:
            layers = list(int8.matrices(model))
            for name, weight in _others(model, layers).items():
                weight.data = file.get_tensor(name)
            for name in layers:
                parts = (file.get_tensor(f"{name}:{part}") for part in int8.Weights._fields)
                int8.put(model, name, int8.Weights(*parts))
    except (OSError, SafetensorError) as error:
        raise ParalabError(f"{path} is damaged ({error}). Delete it, and try again.") from error
    return _exact(model)


def cached(
    kind: str, base: Pretrained, adapter: Path | None, key: object, write: Callable[[Path], None]
) -> Path:
    """The folder that `write` makes of a public model, once."""
    made_of = [base.folder().name, adapter and fingerprint(adapter), key]
    digest = hashlib.sha256(repr(made_of).encode()).hexdigest()[:16]
    folder = cache_dir() / kind / f"{Path(base.location).name}-{digest}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / "lock"):
            for left in filter(is_partial, folder.parent.iterdir()):  # by a killed process
                remove(left)
            if not folder.exists():
                log.info("Converting %s for the CPU, once, into %s", base.location, folder)
                with staged(folder) as draft:
                    write(draft)
    return folder


def _write(model: Any, folder: Path) -> None:
    layers = int8.matrices(model)
    tensors = {name: w.detach().contiguous() for name, w in _others(model, list(layers)).items()}
    for name, weight in layers.items():
        tensors |= {f"{name}:{k}": v for k, v in int8.Weights.of(weight)._asdict().items()}
    folder.mkdir()
    try:
        save_file(tensors, path := folder / "weights.safetensors")
    except SafetensorError as error:
        raise ParalabError(f"Cannot write to the cache, {folder.parent}: {error}") from error
    path.chmod(folder.stat().st_mode & 0o666)  # or only its owner could read it


def _others(model: Any, layers: list[str]) -> dict[str, torch.Tensor]:
    """The weights that stay in float32. An adapter may have changed those too."""
    rounded = {f"{name}.weight" for name in layers}
    return {name: weight for name, weight in model.named_parameters() if name not in rounded}


def _exact(model: Any) -> Any:
    """Other kinds of model are given no padding."""
    if model.config.is_encoder_decoder and int8.is_rounded(model):
        with quietly():
            int8.attend_exactly(model)
    return model.eval()
