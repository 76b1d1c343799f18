"""A run's selector, tried before the training so that it cannot spoil the end."""

import logging
from typing import Any

from paralab.decoding.meaning import load_selector
from paralab.decoding.settings import SELECTOR
from paralab.errors import ParalabError
from paralab.settings import changed

log = logging.getLogger(__name__)


def with_selector_checked(settings: Any) -> Any:
    """A machine that is offline can still train, and is scored with the preset `fast`."""
    name = settings.decoding.selection.selector
    optional = name == SELECTOR and not settings.bundle
    if not name or (optional and settings.report_preset != "best"):
        return settings
    try:
        load_selector(name)
    except ParalabError as error:
        if not optional:
            raise
        log.warning("%s\nThis run will be scored with the preset fast.", error)
        return changed(settings, {"report_preset": "fast"})
    return settings
