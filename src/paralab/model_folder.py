"""A model folder: all that a trained model needs, as JSON, text and safetensors."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from paralab.config import Settings, build_settings, changed
from paralab.data.files.file import sha256
from paralab.errors import ParalabError
from paralab.hub import model_card
from paralab.io import staged, user_path

if TYPE_CHECKING:
    from torch import nn

    from paralab.models.vocabulary import WordVocabulary

FORMAT_VERSION = 2  # 1 has no checksums, and no S(r) in its rulebook
SHIPPED = Path(__file__).parent / "models"  # has the folders of `general` and `rules`
CARD, README = "model.json", "README.md"
VOCABULARY = "vocabulary.json"
WEIGHTS = "weights.safetensors"
SELECTOR = "./selector"
FIRST_SELECTOR = "cross-encoder/nli-deberta-v3-small@fa2804872c3b4bd748f38c0185cc85775361e735"

Network = TypeVar("Network", bound="nn.Module")


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    method: str
    trained_on: str
    settings: dict[str, Any]
    overrides: dict[str, Any] = field(default_factory=dict)  # the user's, for this use alone
    format_version: int = FORMAT_VERSION
    bundle: bool = False  # while it is written: whether public models are copied into it
    public: set[str] = field(default_factory=set)  # and those that it only names

    @staticmethod
    def find(path: Path) -> Path | None:
        """`path` if it is a model folder, or its model if it is a run folder."""
        return next((place for place in (path, path / "model") if (place / CARD).is_file()), None)

    @classmethod
    def open(cls, path: Path | str, verify: bool = True) -> Self:
        given = user_path(path)
        if (folder := cls.find(given)) is None:
            cause = f"it has no {CARD} or model/{CARD}" if given.is_dir() else "no such folder"
            raise ParalabError(
                f"{given} is not a model: {cause}. Name a finished run, or general, rules or "
                "roundtrip, which need no training. Put hf: before a plain Hugging Face model, "
                "and http:// before a server."
            )
        with _reading(folder / CARD):
            card = json.loads((folder / CARD).read_bytes())
            if (version := card["format_version"]) not in range(1, FORMAT_VERSION + 1):
                raise ParalabError(
                    f"{folder} has format version {version}, but this paralab reads only "
                    f"up to version {FORMAT_VERSION}. Upgrade paralab."
                )
            checksums = dict(card.pop("checksums")) if version > 1 else {}
            opened = cls(folder, **card)
            selection = opened.settings.get("decoding", {}).get("selection", {})
            # A folder that names 0.1.0's default gets today's.
            if "min_score" not in selection and selection.get("selector") == FIRST_SELECTOR:
                del selection["selector"]
        if verify and version == 1:
            _refuse_blank_weights(folder)
        elif verify:
            _compare(folder, checksums)
        return opened

    @classmethod
    @contextmanager
    def create(
        cls, path: Path, method: str, trained_on: str, bundle: bool = False
    ) -> Iterator[Self]:
        """A folder to write into, which appears at `path` once it is whole."""
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise ParalabError(f"{path} exists, and is never overwritten. Name a new folder.")
        with staged(path) as draft:
            draft.mkdir()
            folder = cls(draft, method, trained_on, {}, bundle=bundle)
            yield folder
            card = {"method": method, "trained_on": trained_on, "settings": folder.settings}
            # The text files at the top, like the card itself, are the user's to edit.
            editable = {README, *(file.name for file in draft.glob("*.txt"))}
            folder.write_lines(README, [model_card(method, trained_on, folder.public)])
            card["checksums"] = {k: v for k, v in _checksums(draft).items() if k not in editable}
            folder.write_json(CARD, {"format_version": FORMAT_VERSION, **card})

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """The path of a file. If the block cannot make sense of it, the error names the file."""
        with _reading(self.path / name):
            yield self.path / name

    def read_settings(self, section: str, kind: type[Settings]) -> Settings:
        with self.reading(CARD):
            return build_settings(kind, self.settings[section], self.overrides.get(section, {}))

    def adopt(self, name: str, kind: str, place: str) -> str:
        """A public model is named, unless it is to be bundled. A local one is copied to `place`."""
        from paralab.models.pretrained import Pretrained, save_pretrained

        source = Pretrained.find(name)
        if source.revision and not self.bundle:
            self.public.add(str(source))
            return str(source)
        save_pretrained(source.model(kind), source.tokenizer(), self.path / place)
        return place

    def locate(self, name: str) -> str:
        """Where a model is that `adopt` has named."""
        return str(self.path.absolute() / name) if name.startswith("./") else name

    def write_decoding(self, decoding: Any) -> None:
        from paralab.models.pretrained import CLASSIFIER

        if name := decoding.selection.selector:
            name = self.adopt(name, CLASSIFIER, SELECTOR)
        self.settings["decoding"] = asdict(changed(decoding, {"selection.selector": name}))

    def read_decoding(self, kind: type[Settings]) -> Settings:
        decoding: Any = self.read_settings("decoding", kind)
        if decoding.selection.selector == SELECTOR:
            decoding.selection.selector = self.locate(SELECTOR)
        return decoding

    def read_json(self, name: str) -> Any:
        return json.loads((self.path / name).read_bytes())

    def write_json(self, name: str, value: object) -> None:
        self.write_lines(name, [json.dumps(value, indent=1, ensure_ascii=False)])

    def write_lines(self, name: str, lines: Iterable[str]) -> None:
        (self.path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def write_vocabulary(self, vocabulary: "WordVocabulary") -> None:
        self.write_json(VOCABULARY, vocabulary.spellings)

    def read_vocabulary(self) -> "WordVocabulary":
        from paralab.models.vocabulary import WordVocabulary

        with self.reading(VOCABULARY):
            return WordVocabulary(self.read_json(VOCABULARY))

    def write_weights(self, network: "nn.Module") -> None:
        from safetensors.torch import save

        # `save_file` would leave the weights readable by their owner alone.
        (self.path / WEIGHTS).write_bytes(save(network.state_dict()))

    def read_network(self, build: Callable[[], Network]) -> Network:
        """With this folder's weights, ready to use. The caller's random numbers are left alone."""
        import torch

        from paralab.models.devices import best_device

        with torch.random.fork_rng(devices=[]):
            network = build()
        self.read_weights(network)
        return network.to(best_device()).eval()

    def read_weights(self, network: "nn.Module") -> None:
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        with _reading(self.path / WEIGHTS, SafetensorError, RuntimeError):
            network.load_state_dict(load_file(self.path / WEIGHTS), strict=True)


def fingerprint(folder: Path) -> str:
    """Names a model by its content, wherever it lies. A run folder stands for its model."""
    checksums = _checksums(ModelFolder.find(folder) or folder)
    return hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()


def _checksums(folder: Path) -> dict[str, str]:
    """Of each file but the hidden ones, which editors and file managers leave."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    shown = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return {name.as_posix(): sha256(folder / name) for name in shown}


def _compare(folder: Path, checksums: dict[str, str]) -> None:
    for name, expected in checksums.items():
        with _reading(folder / name):
            if sha256(folder / name) != expected:
                raise ValueError(f"its checksum is not the one in {CARD}")


def _refuse_blank_weights(folder: Path) -> None:
    """A copy that was cut short can end in zeros. Training leaves only a padding row so."""
    from safetensors import SafetensorError, safe_open

    for path in sorted(folder.rglob("[!.]*.safetensors")):
        with _reading(path, SafetensorError), safe_open(path, "pt") as file:
            for name in file.keys():  # noqa: SIM118
                matrix = file.get_tensor(name)
                if matrix.dim() == 2 and (~matrix.any(1)).sum() > 1 + len(matrix) / 4:
                    raise ValueError(f"much of {name} is zeros")


@contextmanager
def _reading(path: Path, *errors: type[Exception]) -> Iterator[None]:
    errors += (OSError, ValueError, LookupError, TypeError, AttributeError)
    try:
        yield
    except errors as error:
        cause = " ".join(str(error).split())[:200]
        raise ParalabError(
            f"{path} is missing, damaged or from another model ({type(error).__name__}: {cause}). "
            "Copy the whole model folder again."
        ) from error
