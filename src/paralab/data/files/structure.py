"""Whether a text file has a sentence on each line, or a structure that rewording would ruin."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from paralab.data.files import conll, rasa
from paralab.data.files.file import File, read_lines
from paralab.errors import ParalabError
from paralab.text import markdown

HEAD_LINES = 20  # few, since a pipe must give them before any is reworded

_SUFFIXES = """.xml .html .htm .sgm .sgml .xlf .xliff .tmx .resx .toml .ini .cfg .properties .po
    .pot .strings .srt .vtt .tex .rst .rtf .sql .ipynb .json5 .arff .conllu .lu .chatito"""
_OLD_RASA = "Rasa 1's Markdown"
_SIGNS = {
    "JSON": r"""\A\s*(\{\s*"[^"]*"\s*:|\[\s*(\{\s*"|"[^"]*"\s*,\s*"|\[\s*"))""",
    "XML or HTML": r"(?i)\A\s*<(\?xml|!doctype|html)\b|\A\s*<\w[^<>]*>\s*\n\s*<",
    "YAML": r"^nlu:\s*$|^\s*- intent: |\A%YAML",
    _OLD_RASA: r"^## ?(intent|synonym|regex|lookup):",
    "fastText's labelled lines": r"\A\s*__label__\S",
    "subtitles": r"^[\d:]+[.,]\d{3} --> \d",
    "gettext's messages": r'^msgid "',
    "columns of tokens": r"\A(#.*\n)*1\t\S+(\t\S+){3,}\n2\t\S+(\t\S+){3,}$",
}


def plain_lines(file: File, keep_ends: bool = False) -> Iterator[str]:
    """The lines of a file that shows no structure."""
    lines = read_lines(file, keep_ends)
    head = list(islice(lines, HEAD_LINES))
    if kind := _structure(file, [line.rstrip("\r\n") for line in head]):
        raise ParalabError(
            f"{file} holds {kind}, and not a sentence a line. Give it the ending of its format if "
            "this command reads that, or else save its texts as CSV."
        )
    yield from chain(head, lines)


def _structure(file: File, head: Sequence[str]) -> str | None:
    if file.suffix in (*_SUFFIXES.split(), *rasa.SUFFIXES, *conll.SUFFIXES):
        return f"{file.suffix[1:].upper()} data"
    text = "\n".join(line[:1000] for line in head)
    found = (kind for kind, sign in _SIGNS.items() if re.search(sign, text, re.MULTILINE))
    if file.suffix in markdown.SUFFIXES:  # its code may be in any format
        return _OLD_RASA if _OLD_RASA in found else None
    return next(found, "CoNLL's columns" if conll.shows_tags(head) else None)


def conll_layout(file: File) -> conll.Layout | None:
    """CoNLL's files go by any ending. A pipe cannot be looked into beforehand."""
    if not file.path.is_file() or file.suffix in markdown.SUFFIXES:
        return None
    head = list(islice(read_lines(file), conll.HEAD_LINES))
    if file.suffix not in conll.SUFFIXES and not conll.shows_tags(head):
        return None
    if layout := conll.Layout.of(head):
        return layout
    raise ParalabError(
        f"{file} has a token on each line, but no column of BIO tags, such as O and B-city. If "
        "its lines are sentences, save them as CSV."
    )
