"""paralab prepare, distil, augment and augment-nmt"""

from argparse import BooleanOptionalAction, Namespace
from typing import Any

from paralab.cli.arguments import add_table_flags
from paralab.cli.models import DECODING_HELP, KEEP_HELP, MODEL_HELP, add_preset_flags
from paralab.data.files.columns import Column, Columns
from paralab.data.prepare import CORPORA, prepare, summary
from paralab.io import user_path


def add_prepare(verbs: Any) -> None:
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


def add_distil(verbs: Any) -> None:
    purpose = "make a dataset of a model's checked paraphrases"
    verb = verbs.add_parser("distil", help=purpose, epilog=DECODING_HELP)
    verb.set_defaults(verb=_distil, sample=False, balance=False)
    flag = verb.add_argument
    flag("model", metavar="MODEL", help=MODEL_HELP)
    flag("--input", type=user_path, metavar="FILE", required=True, help="lines, a table, Markdown")
    flag("--out", type=user_path, metavar="DIR", default="data/distilled", help="a new folder")
    flag("--column", metavar="NAME", help="of a table, by name or number")
    add_table_flags(verb)
    flag("-n", type=int, default=3, help="the most paraphrases of each sentence")
    flag("--seed", type=int, default=0, help="decides the split, and repeats any sampling")
    add_preset_flags(verb)
    flag("--keep", metavar="PHRASE", action="append", default=[], help=KEEP_HELP)


def _distil(options: Namespace) -> None:
    from paralab.augment.distil import distil

    print(summary(distil(_column(options), options.out, _rewording(options))))


def add_augment(verbs: Any) -> None:
    verb = verbs.add_parser("augment", help="add paraphrases to a file", epilog=DECODING_HELP)
    verb.set_defaults(verb=_augment)
    verb.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    file = {"metavar": "FILE", "type": user_path, "required": True}
    verb.add_argument("--input", **file, help="a table, Rasa's YAML, CoNLL, or a sentence a line")
    verb.add_argument("--out", **file, help="a new file, of the same format")
    verb.add_argument("--column", metavar="NAME", help="the one to reword, by name or number")
    purpose = "the column of classes, which choose among paraphrases; intent in Rasa; or none"
    verb.add_argument("--label", metavar="NAME", help=purpose)
    add_table_flags(verb)
    verb.add_argument(
        "--parallel",
        metavar=("FILE", "OUT"),
        type=user_path,
        nargs=2,
        action="append",
        default=[],
        help="a file that is aligned with the input by line, and its new file; repeatable",
    )
    verb.add_argument("-n", type=int, default=1, help="the most paraphrases of each text")
    verb.add_argument("--seed", type=int, default=0, help="repeats any sampling")
    for flag, purpose in [
        ("--sample", "draw each paraphrase apart, by sampling"),
        ("--balance", "write each original n times"),
    ]:
        verb.add_argument(flag, action=BooleanOptionalAction, help=f"{purpose}; on with --parallel")
    add_preset_flags(verb)
    verb.add_argument("--keep", metavar="PHRASE", action="append", default=[], help=KEEP_HELP)

    # No prefix, so that its flags all go to the parser of settings.
    purpose = "train translators with and without paraphrases, and compare them"
    verb = verbs.add_parser("augment-nmt", help=purpose, prefix_chars="\0", add_help=False)
    verb.set_defaults(verb=_augment_nmt)
    verb.add_argument("settings", nargs="*")


def _augment(options: Namespace) -> None:
    from paralab.augment.augment import augment
    from paralab.augment.formats import open_document

    document = open_document(_column(options), options.out, options.parallel, options.label)
    print(augment(document, _rewording(options)))


def _column(options: Namespace) -> Column:
    return Column(options.input, name=options.column, sheet=options.sheet, header=options.header)


def _rewording(options: Namespace) -> Any:
    from paralab.augment.rewording import Rewording

    sample, balance = (
        bool(options.parallel) if given is None else given
        for given in (options.sample, options.balance)
    )
    return Rewording(
        model=options.model,
        n=options.n,
        seed=options.seed,
        sample=sample,
        balance=balance,
        preset=options.preset,
        novelty=options.novelty,
        keep=options.keep,
        decoding=sorted(f"{name}={value}" for name, value in options.decoding.items()),
    )


def _augment_nmt(options: Namespace) -> None:
    from paralab.augment.nmt import NMT, NmtSettings, run_experiment
    from paralab.training.recipe import parse_request

    request = parse_request(NMT, NmtSettings, options.settings, command=f"paralab {NMT}")
    if report := run_experiment(request):
        print(report)
