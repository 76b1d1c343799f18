"""Where downloads are kept between runs."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """$PARALAB_CACHE, or else the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("PARALAB_CACHE") or user_cache_path("paralab")).expanduser()
