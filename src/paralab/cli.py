"""The `paralab` command. Results go to standard output, and all else to standard error."""

import io
import json
import logging
import os
import sys
from argparse import REMAINDER, SUPPRESS, ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from paralab import __version__, methods
from paralab.data.aligned import read_aligned
from paralab.data.dataset import SPLITS, Dataset
from paralab.data.prepare import CORPORA, prepare, summary
from paralab.data.textfile import read_lines
from paralab.data.words import split_words
from paralab.errors import ParalabError
from paralab.ruler import listing
from paralab.ruler.rulebook import FILE_NAME, Rulebook
from paralab.training.model_folder import ModelFolder
from paralab.training.recipe import parse_request

log = logging.getLogger(__name__)

MODEL_HELP = "a run folder, or its model/"
PROTOCOL_HELP = "ruler, ruler-cased or set2seq"
DECODING_HELP = "--decoding.NAME VALUE overrides a setting; `paralab train METHOD --help` has them."


def main(arguments: Sequence[str] | None = None) -> int:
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
    return 0


def _prepare(options: Namespace) -> None:
    print(
        summary(
            prepare(
                options.name, options.raw, options.out, options.seed, options.test, options.pairs
            )
        )
    )


def _train(options: Namespace) -> None:
    kind = methods.get_method(options.method).settings
    if report := methods.train(
        options.method, parse_request(options.method, kind, options.settings)
    ):
        print(report)


def _paraphrase(options: Namespace) -> None:
    texts = _texts(options)
    answers = methods.load(options.model, options.decoding).answers(texts, options.n, options.seed)
    for number, answer in enumerate(answers, start=1):
        if answer.shortfall:
            log.warning("Input %d: %s.", number, answer.shortfall)
        print(answer.to_json() if options.format == "jsonl" else answer.to_text(), flush=True)


def _evaluate(options: Namespace) -> None:
    from paralab.evaluation.evaluate import evaluate, items
    from paralab.evaluation.report import score_table

    dataset = Dataset.load(options.data)
    clusters = items(dataset, options.split, options.limit)
    scores = evaluate(
        methods.load(options.model, options.decoding), clusters, options.protocol
    ).scores
    if options.format == "json":
        print(json.dumps(scores | {"dataset": dataset.label, "split": options.split}))
    else:
        print(f"{len(clusters):,} {options.split} items of {dataset.label}\n")
        print(score_table({str(options.model): scores}))


def _score(options: Namespace) -> None:
    from paralab.evaluation.protocols import score
    from paralab.evaluation.report import score_table

    outputs, sources, *columns = read_aligned(
        [options.outputs, options.sources, *options.references]
    )
    scores = score(outputs, sources, list(zip(*columns, strict=True)), options.protocol)
    print(
        json.dumps(scores)
        if options.format == "json"
        else score_table({options.outputs.name: scores})
    )


def _rules(options: Namespace) -> None:
    folder = ModelFolder.open(options.model)
    if folder.method != "ruler":
        raise ParalabError(f"{options.model} is a {folder.method} model. Only RULER has rules.")
    rulebook = Rulebook.read(folder.path / FILE_NAME)
    entries = rulebook.entries
    if options.match is not None:
        entries = [draft.entry for draft in rulebook.drafts(split_words(options.match))]
    if not entries:
        log.warning("No rule matches." if rulebook.entries else "This model has no rules.")
    elif options.format == "jsonl":
        print(*(listing.as_json(entry, options.match) for entry in entries), sep="\n")
    else:
        print(listing.as_text(entries, options.match))


def _texts(options: Namespace) -> Iterable[str]:
    if options.texts and options.input:
        raise ParalabError("Give texts or --input, not both.")
    if options.texts:
        return options.texts
    if options.input is None and sys.stdin.isatty():
        raise ParalabError("Give a text to reword, or a file of them with --input.")
    return read_lines("/dev/stdin" if options.input in (None, "-") else options.input)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ParalabError(f"{message}. See `{self.prog} --help`.")


def _parse(arguments: Sequence[str]) -> Namespace:
    parser = _Parser(prog="paralab", description="Train paraphrase models, and use them.")
    parser.add_argument("--version", action="version", version=f"paralab {__version__}")
    verbs = parser.add_subparsers(required=True, metavar="VERB")

    verb = verbs.add_parser("prepare", help="turn a corpus into a dataset folder")
    verb.set_defaults(verb=_prepare)
    verb.add_argument("name", metavar="NAME", help=" or ".join(CORPORA))
    verb.add_argument("--raw", type=Path, help="the publisher's file; else it is downloaded")
    verb.add_argument("--out", type=Path, help="a new folder; else data/NAME")
    verb.add_argument("--seed", type=int, default=0, help="decides the split")
    split = verb.add_mutually_exclusive_group()
    split.add_argument(
        "--test",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="your test set: sources, then references",
    )
    split.add_argument(
        "--pairs", type=int, nargs=2, metavar=("TEST", "VALID"), help="hold out this many pairs"
    )

    verb = verbs.add_parser("train", help="train a model; `train METHOD --help` lists settings")
    verb.set_defaults(verb=_train)
    verb.add_argument("method", metavar="METHOD", help=" or ".join(methods.METHODS))
    verb.add_argument("settings", nargs=REMAINDER, help="see `paralab train METHOD --help`")

    verb = verbs.add_parser("paraphrase", help="reword texts", epilog=DECODING_HELP)
    verb.set_defaults(verb=_paraphrase)
    verb.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    verb.add_argument("texts", metavar="TEXT", nargs="*", default=[], help="a sentence")
    verb.add_argument("--input", metavar="FILE", help="a sentence a line; else standard input")
    verb.add_argument("-n", type=int, default=1, help="paraphrases of each text")
    verb.add_argument("--seed", type=int, default=0, help="repeats any sampling")
    verb.add_argument("--format", choices=["text", "jsonl"], default="text")

    verb = verbs.add_parser("evaluate", help="score a model on a dataset", epilog=DECODING_HELP)
    verb.set_defaults(verb=_evaluate)
    verb.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    verb.add_argument("--data", metavar="DIR", required=True, help="a prepared dataset")
    verb.add_argument("--split", choices=SPLITS, default="test")
    verb.add_argument("--limit", metavar="N", type=int, help="score only the first N items")
    verb.add_argument("--protocol", metavar="NAME", default="ruler", help=PROTOCOL_HELP)
    verb.add_argument("--format", choices=["text", "json"], default="text")

    verb = verbs.add_parser("score", help="score any system's outputs, from line-aligned files")
    verb.set_defaults(verb=_score)
    verb.add_argument("--outputs", type=Path, metavar="FILE", required=True)
    verb.add_argument("--sources", type=Path, metavar="FILE", required=True)
    verb.add_argument("--references", type=Path, metavar="FILE", required=True, nargs="+")
    verb.add_argument("--protocol", metavar="NAME", default="ruler", help=PROTOCOL_HELP)
    verb.add_argument("--format", choices=["text", "json"], default="text")

    verb = verbs.add_parser("rules", help="list a model's rules, best first")
    verb.set_defaults(verb=_rules)
    verb.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    verb.add_argument("--match", metavar="TEXT", help="only the rules that rewrite this text")
    verb.add_argument("--format", choices=["text", "jsonl"], default="text")

    if not arguments or arguments[0] not in ("paraphrase", "evaluate"):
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
