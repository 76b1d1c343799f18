"""Checks that settings dataclasses run on themselves, and changes to them."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from paralab.errors import ParalabError


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ParalabError(f"Bad setting: {message}.")


def require_at_least(minimum: float, settings: object, but: Collection[str] = ()) -> None:
    """Check every number in `settings`, except those named."""
    for name, value in vars(settings).items():
        if type(value) in (int, float) and name not in but:
            require(value >= minimum, f"{name} must be at least {minimum}, not {value}")


def changed(settings: Any, changes: Mapping[str, Any]) -> Any:
    """A copy with these values, which are named as in "search.width"."""
    for name, value in changes.items():
        first, _, rest = name.partition(".")
        inner = changed(getattr(settings, first), {rest: value}) if rest else value
        settings = replace(settings, **{first: inner})
    return settings
