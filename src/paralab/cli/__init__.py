"""The `paralab` command. Results go to standard output, and all else to standard error.

Each module adds its verbs to the parser, and imports torch only once a verb needs it.
"""

import gc
import io
import logging
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence
from typing import NoReturn

from paralab.cli import datasets, models, scoring
from paralab.errors import ParalabError, Terminated
from paralab.version import __version__


def main(arguments: Sequence[str] | None = None) -> int:
    # torch and a corpus make millions of objects that stay, and Python would scan them often.
    gc.set_threshold(100_000)
    _set_up_streams()
    try:
        options = _parse(sys.argv[1:] if arguments is None else arguments)
        options.verb(options)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `paralab rules MODEL | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ParalabError, OSError) as error:
        print(f"paralab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("paralab: interrupted.", file=sys.stderr)
        return 130
    except Terminated:
        print("paralab: terminated.", file=sys.stderr)
        return 143
    return 0


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ParalabError(f"{message}. See `{self.prog} --help`.")


def _parse(arguments: Sequence[str]) -> Namespace:
    parser = _Parser(prog="paralab", description="Train paraphrase models, and use them.")
    parser.add_argument("--version", action="version", version=f"paralab {__version__}")
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    datasets.add_prepare(verbs)
    models.add_verbs(verbs)
    datasets.add_distil(verbs)
    datasets.add_augment(verbs)
    scoring.add_scoring(verbs)
    scoring.add_comparing(verbs)
    if not arguments or arguments[0] not in ("paraphrase", "distil", "augment", "evaluate"):
        return parser.parse_args(arguments)
    verb = verbs.choices[arguments[0]]
    flags = {word.split("=")[0] for word in arguments if word.startswith("--decoding.")}
    for flag in flags:  # which settings there are depends on the model
        verb.add_argument(flag, dest=flag, help=SUPPRESS)
    options = verb.parse_intermixed_args(arguments[1:])  # texts may come after flags
    options.decoding = {flag.removeprefix("--decoding."): getattr(options, flag) for flag in flags}
    return options


def _set_up_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    logger = logging.getLogger("paralab")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
