"""Where the benchmarks find their text."""

import os
import sys
from pathlib import Path


def corpus(name: str) -> Path:
    """A file or folder within $PARALAB_CORPORA. The program stops if it is not there."""
    if not (corpora := os.environ.get("PARALAB_CORPORA")):
        sys.exit(f"Set PARALAB_CORPORA to the folder that holds {name}.")
    if not (path := Path(corpora, name)).exists():
        sys.exit(f"{path} is missing. --help says what belongs there.")
    return path
