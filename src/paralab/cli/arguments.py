"""What the verbs' arguments share."""

from argparse import BooleanOptionalAction
from typing import Any


def add_table_flags(verb: Any) -> None:
    verb.add_argument("--sheet", metavar="NAME", help="of a workbook")
    verb.add_argument("--header", action=BooleanOptionalAction, help="whether a table has one")
