"""A prepared dataset, and the folder that holds one."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from paralab.data.clusters import Cluster
from paralab.data.files.file import read_lines
from paralab.errors import ParalabError
from paralab.io import staged, user_path, write_text

FORMAT_VERSION = 1
SPLITS = ("train", "valid", "test")

_MANIFEST = "manifest.json"
_MANIFEST_TYPES = {
    "name": str,
    "synthetic": bool,
    "split_seed": int,
    "sources": dict,
    "dropped": dict,
    "notes": list,
    "counts": dict,
}
_PREPARE_AGAIN = "Make the dataset again with `paralab prepare`."


@dataclass(frozen=True)
class Dataset:
    """Paraphrase clusters. In evaluation a cluster's first sentence is the input, and the rest
    are its references."""

    name: str
    synthetic: bool
    train: list[Cluster] = field(repr=False)
    valid: list[Cluster] = field(repr=False)
    test: list[Cluster] = field(repr=False)
    split_seed: int = 0
    sources: dict[str, str] = field(default_factory=dict)  # file name -> SHA-256
    dropped: dict[str, int] = field(default_factory=dict)  # what and why -> how many
    notes: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        """The name to show beside any figure from this dataset."""
        return f"{self.name} (synthetic)" if self.synthetic else self.name

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        return {name: _count(self.split(name)) for name in SPLITS}

    def split(self, name: str) -> list[Cluster]:
        if name not in SPLITS:
            raise ParalabError(f"There is no split {name!r}. Choose from {', '.join(SPLITS)}.")
        return getattr(self, name)

    def dropping(self, count: int, reason: str) -> Self:
        """With so many more rows on record as dropped."""
        total = self.dropped.get(reason, 0) + count
        return replace(self, dropped=self.dropped | {reason: total}) if count else self

    def save(self, folder: Path | str) -> None:
        """Write to a folder that is new or empty. It appears whole or not at all."""
        manifest = {"format_version": FORMAT_VERSION}
        manifest |= {key: getattr(self, key) for key in _MANIFEST_TYPES}
        try:
            with staged(Path(folder)) as staging:
                staging.mkdir()
                for name in SPLITS:
                    with (staging / f"{name}.jsonl").open(
                        "w", encoding="utf-8", newline=""
                    ) as file:
                        file.writelines(map(_to_line, self.split(name)))
                write_text(staging / _MANIFEST, json.dumps(manifest, indent=2) + "\n")
        except OSError as error:
            raise ParalabError(
                f"Cannot write a dataset to {folder}: {error.strerror}. Choose another folder."
            ) from error

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        folder = user_path(folder)
        if not (folder / _MANIFEST).is_file():
            cause = f"it has no {_MANIFEST}" if folder.is_dir() else "there is no such folder"
            raise ParalabError(
                f"{folder} is not a prepared dataset: {cause}. Make one with `paralab prepare`, "
                "as `paralab prepare sample` makes data/sample."
            )
        manifest = _read_manifest(folder / _MANIFEST)
        counts = manifest.pop("counts")
        train, valid, test = (_read_split(folder / f"{s}.jsonl", counts.get(s)) for s in SPLITS)
        return cls(train=train, valid=valid, test=test, **manifest)


def _count(clusters: list[Cluster]) -> dict[str, int]:
    return {"clusters": len(clusters), "sentences": sum(map(len, clusters))}


def _to_line(cluster: Cluster) -> str:
    return json.dumps({"sentences": cluster}, ensure_ascii=False) + "\n"


def _json_object(text: str) -> dict[str, Any]:
    """The object that `text` spells, or an empty one, which then lacks what the caller needs."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _read_manifest(path: Path) -> dict[str, Any]:
    manifest: dict[str, Any] = {"notes": []} | _json_object("\n".join(read_lines(path)))
    version = manifest.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ParalabError(
            f"{path} has format version {version}, but this paralab reads only "
            f"version {FORMAT_VERSION}. Upgrade paralab."
        )
    if version != FORMAT_VERSION:
        raise ParalabError(f"{path} is not JSON with a valid 'format_version'. {_PREPARE_AGAIN}")
    for key, kind in _MANIFEST_TYPES.items():
        if not isinstance(manifest.get(key), kind):
            raise ParalabError(f"{path} has no valid {key!r}. {_PREPARE_AGAIN}")
    return {key: manifest[key] for key in _MANIFEST_TYPES}


def _read_split(path: Path, expected_count: object) -> list[Cluster]:
    clusters = []
    for number, line in enumerate(read_lines(path), start=1):
        if not line.strip():
            continue
        match _json_object(line).get("sentences"):
            case [_, *_] as cluster if all(isinstance(s, str) and s.strip() for s in cluster):
                clusters.append(list(cluster))
            case _:
                raise ParalabError(
                    f'{path}, line {number}: expected {{"sentences": ["...", "..."]}} with no '
                    f"blank sentence, but found {line[:60]!r}. {_PREPARE_AGAIN}"
                )
    if _count(clusters) != expected_count:
        raise ParalabError(
            f"{path} was cut or edited: it holds {json.dumps(_count(clusters))}, but {_MANIFEST} "
            f"counts {json.dumps(expected_count)}. {_PREPARE_AGAIN}"
        )
    return clusters
