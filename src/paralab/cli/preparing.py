"""paralab prepare"""

from argparse import Namespace
from typing import Any

from paralab.cli.arguments import add_table_flags, user_path
from paralab.data.corpora.layout import Columns
from paralab.data.prepare import CORPORA, prepare, summary


def add_verbs(verbs: Any) -> None:
    verb = verbs.add_parser("prepare", help="turn a corpus into a dataset folder")
    verb.set_defaults(verb=_prepare)
    flag = verb.add_argument
    flag("name", metavar="NAME", help=", ".join(CORPORA))
    flag("--raw", type=user_path, nargs="+", metavar="PATH", help="a file, folder or archive")
    flag("--out", type=user_path, metavar="DIR", help="a new folder; else data/NAME")
    flag("--seed", type=int, default=0, help="decides the split")
    flag("--max-clusters", type=int, metavar="N", help="stop reading at this many")
    flag("--max-references", type=int, metavar="N", help="for each held-out item")
    flag("--drop-leaks", action="store_true", help="from the splits that you bring")

    flag = verb.add_mutually_exclusive_group().add_argument
    flag("--test", type=user_path, nargs="+", metavar="FILE", help="your test: sources, references")
    flag("--pairs", type=int, nargs=2, metavar=("TEST", "VALID"), help="hold out so many pairs")

    table = verb.add_argument_group("columns of a custom table, by name or number")
    flag = table.add_argument
    flag("--columns", nargs="+", metavar="COLUMN", default=(), help="the sentences, source first")
    flag("--label", metavar="COLUMN", help="whether a row is a paraphrase; or none")
    flag("--positive", nargs="+", metavar="VALUE", default=(), help="labels that say it is")
    flag("--cluster", metavar="COLUMN", help="the same for rows that are paraphrases; or none")
    add_table_flags(table)


def _prepare(options: Namespace) -> None:
    columns = Columns(
        options.columns,
        options.label,
        options.positive,
        options.cluster,
        options.sheet,
        options.header,
    )
    dataset = prepare(
        options.name,
        options.raw,
        options.out,
        options.seed,
        max_clusters=options.max_clusters,
        columns=columns,
        test=options.test,
        pairs=options.pairs,
        max_references=options.max_references,
        drop_leaks=options.drop_leaks,
    )
    print(summary(dataset))
