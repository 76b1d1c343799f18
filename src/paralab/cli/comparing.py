"""paralab compare and ratings"""

import logging
from argparse import Namespace
from typing import Any

from paralab.atomic import write_text
from paralab.cli.arguments import user_path
from paralab.cli.scoring import JUDGE_HELP, PROTOCOL_HELP
from paralab.decoding.settings import PRESETS
from paralab.errors import ParalabError

log = logging.getLogger(__name__)

RUN_HELP = "a run folder, or the --out of evaluate or score"
FORMATS = {".txt": "text", ".md": "markdown", ".tex": "latex", ".html": "html", ".json": "json"}


def add_verbs(verbs: Any) -> None:
    verb = verbs.add_parser("compare", help="set runs side by side, with a paired bootstrap")
    verb.set_defaults(verb=_compare)
    flag = verb.add_argument
    flag(
        "runs",
        type=user_path,
        metavar="RUN",
        nargs="+",
        help=f"{RUN_HELP}; the first is the baseline",
    )
    flag("--data", metavar="DIR", nargs="+", help="run each model on each dataset's test split")
    flag("--preset", choices=PRESETS, help="with --data, the preset of every model; else best")
    flag("--protocol", metavar="NAME", help=f"score all under {PROTOCOL_HELP}")
    flag("--limit", metavar="N", type=int, help="score only the first N items")
    flag("--separately", action="store_true", help="allow several signatures, a table for each")
    flag("--judge", action="store_true", help=JUDGE_HELP)
    flag("--format", choices=FORMATS.values(), help="else by the ending of --out, or text")
    flag("--out", type=user_path, metavar="FILE", help="a new file; else standard output")

    steps = verbs.add_parser("ratings", help="blind rating sheets").add_subparsers(required=True)
    verb = steps.add_parser("export", help="write a shuffled sheet for each rater")
    verb.set_defaults(verb=_export)
    flag = verb.add_argument
    flag("runs", type=user_path, metavar="RUN", nargs="+", help=RUN_HELP)
    flag("--out", type=user_path, metavar="DIR", required=True, help="a new folder")
    flag("--criteria", choices=["ruler", "set2seq"], default="ruler", help="which paper's")
    flag("--items", type=int, metavar="N", default=100, help="inputs to sample")
    flag("--raters", type=int, metavar="N", default=3)
    flag("--seed", type=int, default=0)

    verb = steps.add_parser("read", help="turn filled sheets into means and Cohen's kappa")
    verb.set_defaults(verb=_read)
    flag = verb.add_argument
    flag("folder", type=user_path, metavar="DIR", help="the folder that export wrote")
    flag(
        "sheets", type=user_path, metavar="SHEET", nargs="*", help="one a rater; else those in DIR"
    )
    flag("--format", choices=["text", "markdown", "latex", "json"], default="text")


def _compare(options: Namespace) -> None:
    from paralab.comparison import compare, formats

    if options.out and options.out.exists():
        raise ParalabError(f"{options.out} exists. Remove it, or name another file with --out.")
    if options.preset and not options.data:
        raise ParalabError("Saved outputs keep their preset. To write new ones, add --data.")
    if options.data:
        groups = compare.across_datasets(
            options.runs, options.data, options.protocol, options.limit, options.preset or "best"
        )
    else:
        groups = compare.saved(options.runs, options.protocol, options.limit, options.separately)
    comparisons = [compare.compare(group, options.judge) for group in groups]
    style = options.format or FORMATS.get(options.out and options.out.suffix.lower(), "text")
    text = formats.render(comparisons, style)
    if options.out:
        write_text(options.out, text + "\n")
        log.info("Wrote %s", options.out)
    else:
        print(text)


def _export(options: Namespace) -> None:
    from paralab.comparison.runs import open_runs
    from paralab.comparison.sheets import export

    runs = open_runs(options.runs)
    sheets = export(
        runs, options.out, options.criteria, options.items, options.raters, options.seed
    )
    log.info("Give each rater one sheet, and keep key.json from them.")
    print(*sheets, sep="\n")


def _read(options: Namespace) -> None:
    from paralab.comparison import ratings

    print(ratings.render(ratings.read(options.folder, options.sheets), options.format))
