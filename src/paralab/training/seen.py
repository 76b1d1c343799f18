"""A run's record of its training sentences, so that another split of its corpus shows as a leak."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

from paralab.atomic import write_bytes
from paralab.data.clusters import Cluster
from paralab.data.keys import loose_key

log = logging.getLogger(__name__)

FILE_NAME = "training-hashes.bin"
HASH_BYTES = 8


def record(run: Path, clusters: Sequence[Cluster]) -> None:
    hashes = {_hash(text) for cluster in clusters for text in cluster}
    write_bytes(run / FILE_NAME, b"".join(sorted(hashes)))


def warn_of_leaks(model: Path | str, clusters: Sequence[Cluster]) -> int:
    """How many items leak. A model folder that has left its run cannot be checked."""
    model, leaks = Path(model).expanduser(), 0
    if path := next((p for f in (model, model.parent) if (p := f / FILE_NAME).is_file()), None):
        content = path.read_bytes()
        seen = {content[at : at + HASH_BYTES] for at in range(0, len(content), HASH_BYTES)}
        if leaks := sum(not seen.isdisjoint(map(_hash, own)) for own in clusters):
            log.warning(
                "Leak: %d of these %d items share a sentence with the training split of %s. "
                "Its scores on them reward memory.",
                leaks,
                len(clusters),
                model,
            )
    elif model.is_dir():
        log.warning("Leaks are not checked: %s has no %s from its run.", model, FILE_NAME)
    return leaks


def _hash(text: str) -> bytes:
    return hashlib.blake2b(loose_key(text).encode(), digest_size=HASH_BYTES).digest()
