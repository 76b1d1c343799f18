"""Unpaired sentences, from a plain text file with one on each line."""

from collections import Counter
from pathlib import Path

from paralab.data.clusters import sentence_key, split_clusters, unpaired
from paralab.data.dataset import Dataset
from paralab.data.download import sha256
from paralab.data.textfile import read_lines
from paralab.errors import ParalabError


def build_sentences(name: str, raw: Path | None, seed: int = 0) -> Dataset:
    """`raw` is the file, or a folder that holds it as sentences.txt."""
    if raw is None:
        raise ParalabError(f"{name} is not downloaded. Give --raw a file with a sentence a line.")
    if raw.is_dir():
        raw = next(raw.glob("sentences.txt*"), raw / "sentences.txt")
    lines = [" ".join(line.split()) for line in read_lines(raw)]
    sentences = [line for line in lines if sentence_key(line)]
    clusters = unpaired(sentences, [])
    if len(clusters) < 3:
        raise ParalabError(f"{raw} has {len(clusters)} distinct sentences. Give more, one a line.")
    dropped = Counter(
        {
            "lines with no words": len(lines) - len(sentences),
            "repeated sentences": len(sentences) - len(clusters),
        }
    )
    train, valid, test = split_clusters(clusters, seed)
    return Dataset(name, False, train, valid, test, seed, {raw.name: sha256(raw)}, dict(+dropped))
