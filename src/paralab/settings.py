"""Checks that settings dataclasses run on themselves."""

from collections.abc import Collection

from paralab.errors import ParalabError


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ParalabError(f"Bad setting: {message}.")


def require_at_least(minimum: float, settings: object, but: Collection[str] = ()) -> None:
    """Check every number in `settings`, except those named."""
    for name, value in vars(settings).items():
        if type(value) in (int, float) and name not in but:
            require(value >= minimum, f"{name} must be at least {minimum}, not {value}")
