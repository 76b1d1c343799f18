"""What the verbs' arguments share."""

from argparse import BooleanOptionalAction
from pathlib import Path
from typing import Any


def user_path(text: str) -> Path:
    """A shell leaves the ~ of `--out=~/x` as it is."""
    return Path(text).expanduser()


def add_table_flags(verb: Any) -> None:
    verb.add_argument("--sheet", metavar="NAME", help="of a workbook")
    verb.add_argument("--header", action=BooleanOptionalAction, help="whether a table has one")
