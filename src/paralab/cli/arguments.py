"""What the verbs' arguments share."""

from pathlib import Path


def user_path(text: str) -> Path:
    """A shell leaves the ~ of `--out=~/x` as it is."""
    return Path(text).expanduser()
