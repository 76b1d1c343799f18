"""paralab train, dashboard, paraphrase and rules"""

import logging
import os
import sys
from argparse import REMAINDER, ArgumentParser, Namespace
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from paralab import methods
from paralab.cli.arguments import add_table_flags
from paralab.data.files.columns import Column
from paralab.data.files.file import STDIN
from paralab.errors import ParalabError
from paralab.inference.paraphraser import Answer
from paralab.inference.settings import PRESETS
from paralab.io import user_path
from paralab.model_folder import ModelFolder
from paralab.ruler.rulebook import SHIPPED_RULES, Rulebook, rule_json, rule_table
from paralab.text import markdown
from paralab.text.words import split_words
from paralab.training.recipe import parse_request

log = logging.getLogger(__name__)


MODEL_HELP = "general, rules, roundtrip, a run folder, a Hub id, hf:NAME, or a server's URL#MODEL"
PRESET_HELP = "paper selects nothing; fast needs no second model; best, the default, checks meaning"
KEEP_HELP = "leave it as it is; repeatable"
DECODING_HELP = (
    "--decoding.NAME VALUE overrides a setting, as in --decoding.selection.min_score 0.8, which "
    "lets more outputs pass. `paralab train METHOD --help` has them, and finetune's are general's."
)


def add_verbs(verbs: Any) -> None:
    verb = verbs.add_parser("train", help="train a model; `train METHOD --help` lists settings")
    verb.set_defaults(verb=_train)
    verb.add_argument(
        "method", metavar="METHOD", help=f"{', '.join(methods.METHODS)}, or your module"
    )
    verb.add_argument("settings", nargs=REMAINDER, help="see `paralab train METHOD --help`")

    verb = verbs.add_parser("dashboard", help="save a dashboard to your W&B project")
    verb.set_defaults(verb=_dashboard)
    verb.add_argument("--project", help="as --wandb.project")
    verb.add_argument("--entity", help="a W&B user or team; else your default one")

    verb = verbs.add_parser("paraphrase", help="reword texts", epilog=DECODING_HELP)
    verb.set_defaults(verb=_paraphrase)
    verb.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    verb.add_argument(
        "texts", metavar="TEXT", nargs="*", default=[], help="a sentence or a paragraph"
    )
    verb.add_argument("--input", metavar="FILE", help="lines, a table or Markdown; else stdin")
    verb.add_argument("--column", metavar="NAME", help="of a table, by name or number")
    add_table_flags(verb)
    verb.add_argument("-n", type=int, default=1, help="paraphrases of each text")
    verb.add_argument("--seed", type=int, default=0, help="repeats any sampling")
    add_preset_flags(verb)
    for flag, metavar, purpose in [
        ("--keep", "PHRASE", KEEP_HELP),
        ("--rule", "RULE", "give only paraphrases that follow it; repeatable"),
        ("--ban-rule", "RULE", "give none that follows it; repeatable"),
    ]:
        verb.add_argument(flag, metavar=metavar, action="append", default=[], help=purpose)
    purpose = "text is list on a terminal, and elsewhere the paraphrases alone"
    verb.add_argument("--format", choices=["text", "list", "jsonl"], default="text", help=purpose)

    verb = verbs.add_parser("rules", help="list a model's rules, best first")
    verb.set_defaults(verb=_rules)
    verb.add_argument("model", metavar="MODEL", help="a run folder, or its model/")
    verb.add_argument("--match", metavar="TEXT", help="only the rules that rewrite this text")
    verb.add_argument("--format", choices=["text", "jsonl"], default="text")


def add_preset_flags(verb: ArgumentParser) -> None:
    verb.add_argument("--preset", choices=PRESETS, default="best", help=PRESET_HELP)
    verb.add_argument("--novelty", metavar="0..1", type=float, help="0 stays close; 1 changes most")


def _train(options: Namespace) -> None:
    kind = methods.get_method(options.method).settings
    request = parse_request(options.method, kind, options.settings)
    if report := methods.train(options.method, request):
        print(report)


def _dashboard(options: Namespace) -> None:
    from paralab.training.tracking import save_dashboard

    print(save_dashboard(options.entity, options.project))


def _paraphrase(options: Namespace) -> None:
    places, texts = _texts(options)
    answers = methods.load(options.model, options.decoding).answers(
        texts,
        options.n,
        options.seed,
        preset=options.preset,
        novelty=options.novelty,
        keep=options.keep,
        rules=options.rule,
        ban_rules=options.ban_rule,
    )
    text = Answer.to_text if sys.stdout.isatty() else Answer.to_plain
    write = {"text": text, "list": Answer.to_text, "jsonl": Answer.to_json}[options.format]
    for answer, place in zip(answers, places, strict=False):
        if answer.shortfall and place:
            log.warning("%s: %s.", place, answer.shortfall)
        print(write(answer), flush=True)


def _rules(options: Namespace) -> None:
    is_shipped = str(options.model) == "rules" and not ModelFolder.find(user_path(options.model))
    folder = ModelFolder.open(SHIPPED_RULES if is_shipped else options.model, verify=False)
    if folder.method not in ("ruler", "rules", "hardmatch"):
        raise ParalabError(f"{options.model} is a {folder.method} model. It has no rules.")
    rulebook = Rulebook.load(folder)
    entries = rulebook.entries
    if options.match is not None:
        entries = rulebook.matching(split_words(options.match))
    if not entries:
        log.warning("No rule matches." if rulebook.entries else "This model has no rules.")
    elif options.format == "jsonl":
        print(*(rule_json(entry, options.match) for entry in entries), sep="\n")
    else:
        print(rule_table(entries, options.match))


def _texts(options: Namespace) -> tuple[Iterable[str | None], Iterable[str]]:
    """What a warning calls each text, and the texts."""
    numbered = (f"Input {number}" for number in count(1))
    if options.texts and options.input:
        raise ParalabError("Give texts or --input, not both.")
    if options.texts:
        for name in filter(os.path.isfile, options.texts):
            log.warning("%s is taken as a text. To reword that file, put --input before it.", name)
        return numbered, options.texts
    if options.input is None and sys.stdin.isatty():
        raise ParalabError("Give a text to reword, or a file of them with --input.")
    path = STDIN if options.input in (None, "-") else Path(options.input)
    column = Column(path, name=options.column, sheet=options.sheet, header=options.header)
    texts = (texts[0] for texts in column.read())
    if column.is_lines and column.file.suffix in markdown.SUFFIXES:
        blocks = dict(markdown.blocks(list(texts)))
        places = (f"Line {n}" if any(markdown.prose(text)) else None for n, text in blocks.items())
        return places, blocks.values()
    return numbered, texts
