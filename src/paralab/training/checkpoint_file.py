"""Lightning's checkpoints as safetensors, since going on with a run must load no pickle."""

import json
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins import CheckpointIO
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from paralab.atomic import write_bytes
from paralab.errors import ParalabError


class SafeCheckpointIO(CheckpointIO):
    """The tensors are stored by number, and the tree that holds them as JSON in the header."""

    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        tensors: dict[str, torch.Tensor] = {}
        names: dict[Any, str] = {}

        def pack(value: Any) -> Any:
            if isinstance(value, torch.Tensor):
                place = value.data_ptr(), value.shape, value.stride(), value.dtype
                if place not in names:  # tied weights are stored once
                    names[place] = str(len(names))
                    tensors[names[place]] = value.detach().cpu().contiguous().clone()
                return {"tensor": names[place]}
            if isinstance(value, dict):  # as a list, since some keys are numbers
                return {"dict": [[key, pack(inner)] for key, inner in value.items()]}
            if isinstance(value, tuple):
                return {"tuple": list(map(pack, value))}
            return list(map(pack, value)) if isinstance(value, list) else value

        tree = json.dumps(pack(checkpoint))
        write_bytes(Path(path), save(tensors, {"tree": tree}))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: Any = None) -> Any:
        def unpack(node: dict[str, Any]) -> Any:
            [(kind, content)] = node.items()
            if kind == "tensor":  # a copy, since Windows cannot replace a file that is mapped
                return file.get_tensor(content).clone()
            return {"dict": dict, "tuple": tuple}[kind](content)

        try:
            with safe_open(path, "pt") as file:
                return json.loads(file.metadata()["tree"], object_hook=unpack)
        except (SafetensorError, OSError, ValueError, LookupError, TypeError) as error:
            raise ParalabError(
                f"The checkpoint {path} is missing or damaged ({error}). Restore it, or remove "
                "the run's checkpoints folder to train from the start."
            ) from error

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)
