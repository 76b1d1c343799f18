"""CoNLL's columns: a token a line with its BIO tag, and a blank line after each sentence."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, pairwise
from statistics import fmean
from typing import NamedTuple, Self

from paralab.data.files.file import File, read_lines
from paralab.errors import ParalabError
from paralab.text.slots import SLOT

SUFFIXES = (".conll", ".bio", ".iob", ".iob2")
HEAD_LINES = 2000  # that tell the columns
UNKNOWN = "_"

_TAG = re.compile(r"O|[BIESLU]-\S+")
# Of any scheme, and parts of speech too.
_ANY_TAG = re.compile(r"[A-Z][A-Z$]*([-_]\S+)?")
_CHUNKS = frozenset(["B-NP", "I-NP"])
_DOCUMENT = "-DOCSTART-"
_INTENT = re.compile(r"#\s*(?:intent|label|category|class)\s*[=:]\s*(.*\S)\s*")
_CLITIC = r"(?i:n['’]t|['’](?:s|m|d|re|ve|ll))"
_IN_A_SLOT = r"(\[[^][]*\]\{)"
_TOKEN = re.compile(rf"{_CLITIC}\b|\w+(?:[-.,:/@&'’]\w+)*|\S")

Cells = list[str]


def _cells(line: str) -> Cells:
    return line.strip().split("\t" if "\t" in line.strip() else None)


def _sentences(head: Sequence[str]) -> list[list[Cells]]:
    lines = (line for line in head if not line.startswith(("#", _DOCUMENT)))
    return [list(rows) for is_filled, rows in groupby(map(_cells, lines), bool) if is_filled]


def _usual_width(sentences: Sequence[Sequence[Cells]]) -> int:
    widths = Counter(len(cells) for rows in sentences for cells in rows if len(cells) > 1)
    return max(widths, key=widths.__getitem__, default=0)


def shows_tags(head: Sequence[str]) -> bool:
    """Whether most lines are a token with its tags, be they ones that `Layout` can read or not."""
    sentences = _sentences(head)
    width, lines = _usual_width(sentences), [cells for rows in sentences for cells in rows]
    rows = [cells for cells in lines if len(cells) == width and " " not in "".join(cells)]
    columns = [list(filter(_ANY_TAG.fullmatch, column)) for column in zip(*rows, strict=True)]
    # Tags recur, and differ, unlike the "I" in a list of "how do I ...". Not all words are tags.
    full = [tags for tags in columns if len(tags) >= max(3, 2 / 3 * len(lines))]
    return len(full) < width and any("O" in t or 1 < len(set(t)) < len(t) for t in full)


class Layout(NamedTuple):
    """What each column holds, by its place."""

    delimiter: str
    width: int
    token: int
    tag: int  # the first such column, less CoNLL-2003's chunks; later ones are nested entities
    number: int | None  # of the token in its sentence
    repeated: list[int]  # the same for a whole sentence, as an intent is
    ends_with_intent: bool  # on a line of its own
    splits_clitics: bool

    @classmethod
    def of(cls, head: Sequence[str]) -> Self | None:
        """By the usual lines, so that an odd one can be named later. None without BIO tags."""
        whole = _sentences(head)
        width = _usual_width(whole)
        sentences = list(filter(None, ([c for c in rows if len(c) == width] for rows in whole)))
        columns = list(zip(*(cells for rows in sentences for cells in rows), strict=True))
        tags = [i for i, c in enumerate(columns) if fmean(map(bool, map(_TAG.fullmatch, c))) > 0.5]
        if not tags:
            return None
        tag = next((i for i in tags if _CHUNKS.isdisjoint(columns[i])), tags[-1])
        steps = [(a[0], b[0]) for rows in sentences for a, b in pairwise(rows)]
        counts = all(a.isdecimal() and b.isdecimal() and a != b for a, b in steps)
        number = 0 if counts and width > 2 and columns[0][0] in ("0", "1") else None
        free = [i for i in range(width) if i not in (tag, number)]
        same = [i for i in free if all(len({c[i] for c in rows}) == 1 for rows in sentences)]
        token = next((i for i in free if i not in same), free[0])
        # The head may end within its last sentence.
        ends = all(len(rows[-1]) == 1 for rows in whole[: -1 if len(head) == HEAD_LINES else None])
        return cls(
            delimiter="\t" if any("\t" in line.strip() for line in head) else " ",
            width=width,
            token=token,
            tag=tag,
            number=number,
            repeated=[i for i in same if i != token and i not in tags],
            ends_with_intent=ends and any(len(rows[-1]) == 1 for rows in whole),
            splits_clitics=any(re.fullmatch(_CLITIC, word) for word in columns[token]),
        )

    def fits(self, cells: Cells) -> bool:
        return len(cells) == self.width and bool(_TAG.fullmatch(cells[self.tag]))

    def is_intent(self, line: str, following: str) -> bool:
        return self.ends_with_intent and len(_cells(line)) == 1 and not following.strip()


class Sentence:
    """A run of lines with the blank ones after it. Some have only comments, and so no tokens."""

    def __init__(self, lines: Sequence[str], layout: Layout) -> None:
        self.lines, self._layout = lines, layout
        rows = (_cells(line) for line in lines if not line.startswith(_DOCUMENT))
        self.rows = list(filter(layout.fits, rows))
        self._comments = [line for line in lines if _INTENT.fullmatch(line)]
        self._closing = [a for a, b in pairwise([*lines, ""]) if layout.is_intent(a, b)]

    @property
    def label(self) -> str | None:
        named = [_INTENT.sub(r"\1", line) for line in self._comments] or self._closing
        columns = (self.rows[0][i] for i in self._layout.repeated if i > self._layout.token)
        return " ".join(named or columns).strip() or None  # one before the token is an id

    @cached_property
    def _spans(self) -> list[tuple[str, list[Cells]]]:
        """Each entity as a slot, and each other token as itself, with its rows."""
        tag, runs = self._layout.tag, list[list[Cells]]()
        for row in self.rows:
            last = runs[-1][-1][tag] if runs else "O"
            if row[tag][0] in "IEL" and last[0] in "BI" and last[1:] == row[tag][1:]:
                runs[-1].append(row)
            else:
                runs.append([row])
        texts = (" ".join(row[self._layout.token] for row in run) for run in runs)
        return [
            (f"[{text}]{json.dumps({'entity': kind})}" if (kind := run[0][tag][2:]) else text, run)
            for text, run in zip(texts, runs, strict=True)
        ]

    @property
    def text(self) -> str:
        """As it would be written, with its entities as slots. Empty if a token hides one."""
        text = " ".join(text for text, _ in self._spans)
        text = re.sub(rf"{_IN_A_SLOT}| (?=(?:[.,;:?!%]|{_CLITIC})(?: |$))", r"\1", text)
        entities = [text for text, rows in self._spans if rows[0][self._layout.tag] != "O"]
        return (
            text if [slot[0] for slot in SLOT.finditer(text) if slot["value"]] == entities else ""
        )

    def reworded(self, text: str) -> list[str]:
        """The lines of a text that has this sentence's slots."""
        layout, spans, tagged, end = self._layout, dict(self._spans), list[tuple[str, str]](), 0
        for slot in (slot for slot in SLOT.finditer(text) if slot["value"]):
            tagged += ((token, "O") for token in self._tokens(text[end : slot.start()]))
            (token, tag), *rest = ((row[layout.token], row[layout.tag]) for row in spans[slot[0]])
            # In IOB1, only an entity that follows one of its kind opens with B.
            follows = tagged and tag[0] == "I" and tagged[-1][1][1:] == tag[1:]
            tagged += [(token, f"B{tag[1:]}" if follows else tag), *rest]
            end = slot.end()
        tagged += ((token, "O") for token in self._tokens(text[end:]))
        lines, first = list(self._comments), self.rows[0]
        for number, (token, tag) in enumerate(tagged):
            cells = {i: first[i] for i in layout.repeated} | {layout.token: token, layout.tag: tag}
            if layout.number is not None:
                cells[layout.number] = str(number + (first[layout.number] != "0"))
            lines.append(layout.delimiter.join(cells.get(i, UNKNOWN) for i in range(layout.width)))
        return lines + self._closing

    def _tokens(self, text: str) -> Iterator[str]:
        known = {row[self._layout.token] for row in self.rows}
        for chunk in text.split():
            core = chunk if chunk in known else chunk.rstrip(".,;:?!")
            for token in [core, *chunk[len(core) :]] if core in known else _TOKEN.findall(chunk):
                parts = re.split(rf"(?<=\w)(?={_CLITIC}$)", token)
                yield from parts if self._layout.splits_clitics else [token]


def read_sentences(file: File, layout: Layout) -> Iterator[Sentence]:
    lines: list[str] = []
    for number, (line, following) in enumerate(pairwise(chain(read_lines(file), [""])), start=1):
        is_known = line.startswith(("#", _DOCUMENT)) or layout.is_intent(line, following)
        if line.strip() and not (is_known or layout.fits(_cells(line))):
            raise ParalabError(
                f"{file}, line {number:,} is not {layout.width} columns with a BIO tag, such "
                "as O or B-city. Mend it."
            )
        if line.strip() and lines and not lines[-1].strip():
            yield Sentence(lines, layout)
            lines = []
        lines.append(line)
    yield Sentence(lines, layout)
