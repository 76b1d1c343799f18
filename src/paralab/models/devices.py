"""Where to compute, and in which number format."""

import logging
import os
import shutil
from functools import cache

import torch
from torch import nn

from paralab.errors import ParalabError

log = logging.getLogger(__name__)

# On a CPU, torch keeps a bfloat16 kernel for each of 1,024 shapes. Ours seldom recur, and the
# kernels come to gigabytes. These two limits are read at the first product.
for _cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "96")
# cuDNN's attention makes a new plan for each shape.
torch.backends.cuda.enable_cudnn_sdp(False)


def best_device(accelerator: str = "auto") -> torch.device:
    """A CUDA GPU if there is one; under DDP, this process's own."""
    if accelerator != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if accelerator != "cpu":
        _warn_of_an_idle_gpu()
    if accelerator == "gpu":
        raise ParalabError("torch finds no CUDA GPU. Leave out --trainer.accelerator gpu.")
    return torch.device("cpu")


@cache
def _warn_of_an_idle_gpu() -> None:
    # A CUDA build counts GPUs through NVML, which answers even if the driver is too old for it.
    found = torch.cuda.device_count() if torch.version.cuda else shutil.which("nvidia-smi")
    if found and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        log.warning(
            "This machine has NVIDIA's driver, but torch %s cannot use a GPU with it, which leaves "
            "the CPU. Install a torch built for the CUDA version that nvidia-smi shows, or older.",
            torch.__version__,
        )


def describe(device: torch.device) -> str:
    """What a timing on it depends on."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    name = torch.cpu.get_capabilities().get("cpu_name") or "CPU"
    native = " with bfloat16" if quickest_dtype(device) == torch.bfloat16 else ""
    return f"{name}{native}, {threads} thread{'s' * (threads > 1)}"


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def quickest_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. Elsewhere it is emulated, and slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32
