"""Settings dataclasses: how they check themselves, and are built, changed and flattened."""

from argparse import ArgumentError
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pkgutil import resolve_name
from typing import Any, TypeVar

from jsonargparse import ArgumentParser

from paralab.errors import ParalabError

Settings = TypeVar("Settings")

# Objects as Lightning's own command line names them: each by its class_path, with any init_args.
ClassPaths = list[str | dict[str, Any]] | dict[str, Any] | str | None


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


def build_settings(kind: type[Settings], *layers: Mapping[str, Any]) -> Settings:
    """The dataclass `kind`. Later layers win; they may leave settings out, but not invent any."""
    values = {k: v for layer in layers for k, v in flatten(layer, "settings.").items()}
    parser = _parser(kind)  # type: ignore[arg-type]
    try:
        parsed = parser.parse_object(values)
    except ArgumentError as error:
        raise ParalabError(f"Bad setting: {one_line(error).replace('settings.', '')}.") from error
    return parser.instantiate(parsed).settings


@cache
def _parser(kind: Any) -> ArgumentParser:
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind, "settings")
    return parser


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        is_section = isinstance(value, dict) and "class_path" not in value
        flat |= flatten(value, f"{name}.") if is_section else {name: value}
    return flat


def instantiate(specs: ClassPaths, base: type) -> list[Any]:
    """An object for each class_path. A class that is no `base` is refused, and never called."""
    instances = []
    for spec in specs if isinstance(specs, list) else filter(None, [specs]):
        fields: dict[str, Any] = {"class_path": spec} if isinstance(spec, str) else spec
        name, arguments = fields.get("class_path"), fields.get("init_args") or {}
        try:
            if unknown := fields.keys() - {"class_path", "init_args"}:
                raise ValueError(f"{min(unknown)} belongs under init_args")
            kind = resolve_name(str(name))
            if not (isinstance(kind, type) and issubclass(kind, base)):
                raise TypeError(f"it is no {base.__name__}")
            instances.append(kind(**arguments))
        except Exception as error:  # it is the user's code, and may raise anything
            raise ParalabError(f"Cannot use the class_path {name}: {one_line(error)}.") from error
    return instances


def one_line(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")


@dataclass
class StageSettings:
    """One stage of training.

    Args:
        steps: Updates to make.
        batch_size: Pairs in a batch, for each process.
        learning_rate: The peak of a rate that rises for 5% of the steps and then falls to 0.
        weight_decay: AdamW's decay of the weight matrices.
        validations: Validate every steps // validations updates. The best of those is kept.
    """

    steps: int = 500
    batch_size: int = 64
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    validations: int = 5

    def __post_init__(self) -> None:
        require_at_least(0, self)
        for name in ("steps", "batch_size", "validations"):
            require(getattr(self, name) >= 1, f"{name} must be at least 1")

    @property
    def interval(self) -> int:
        """Updates between validations."""
        return max(1, self.steps // self.validations)

    @property
    def rates(self) -> dict[str, Any]:
        """The arguments that it gives its module."""
        return {"learning_rate": self.learning_rate, "weight_decay": self.weight_decay}
