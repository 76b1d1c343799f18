"""Objects, a line each or in a list. Values are carried as written, so no number is rounded."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from paralab.augmentation.formats.document import MARKS, Document, Versions, line_end
from paralab.data.files.file import read_lines
from paralab.data.files.formats import has_a_record_a_line, parse_json
from paralab.data.files.header import column_key
from paralab.errors import ParalabError

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"\s*[\[{:,]\s*+(?![\]}])")


class JsonObjects(Document):
    def texts(self) -> Iterator[str]:
        for _, record, name in self._objects():
            self._require_unmarked(map(column_key, record))
            yield record[name] if isinstance(record.get(name), str) else ""

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        end, is_lines = line_end(self.inputs[0]), has_a_record_a_line(self.column.file)
        before, between, after = (
            ("", end, end) if is_lines else (f"[{end} ", f",{end} ", f"{end}]{end}")
        )
        with paths[0].open("w", encoding=self.encoding, newline="") as file:
            for (written, record, name), own in zip(self._objects(), versions, strict=True):
                for origin, text, score in own:
                    body = (written if text is None else _replaced(written, name, text))[
                        :-1
                    ].rstrip()
                    marks = json.dumps({MARKS[0]: origin, MARKS[1]: score and round(score, 4)})
                    file.write(f"{before}{body}{', ' if record else ''}{marks[1:]}")
                    before = between
            file.write(after)

    def _objects(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        """Each as written and as read, with its own name for the column."""
        file, [key], exact = self.column.file, self.column.table()[1], None
        texts: Iterator[str] = read_lines(file)
        if not has_a_record_a_line(file):
            whole = "".join(read_lines(file, keep_ends=True))
            texts = (whole[span] for _, span in _members(whole))
        for number, text in ((n, own.strip()) for n, own in enumerate(texts, 1) if own.strip()):
            if not isinstance(record := parse_json(text, file, number), dict):
                raise ParalabError(
                    f'{file} holds other things than objects such as {{"text": "..."}}. Give a '
                    "list of those, or one on each line."
                )
            exact = self.column.name if self.column.name in record else exact
            yield text, record, exact or next((n for n in record if column_key(n) == key), key)


def _members(text: str) -> Iterator[tuple[Any, slice]]:
    """A list's items, or an object's keys and values in turn, and where each is written."""
    end = 0
    while opening := _BETWEEN.match(text, end):
        value, end = _DECODER.raw_decode(text, opening.end())
        yield value, slice(opening.end(), end)


def _replaced(written: str, name: str, text: str) -> str:
    members = _members(written)
    span = {key: span for (key, _), (_, span) in zip(members, members, strict=True)}[name]
    return written[: span.start] + json.dumps(text, ensure_ascii=False) + written[span.stop :]
