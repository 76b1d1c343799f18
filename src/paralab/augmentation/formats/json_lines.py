"""JSON Lines. Values are carried as they were written, so no number is rounded."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from paralab.augmentation.formats.document import MARKS, Document, Versions
from paralab.data.files.archive import File
from paralab.data.files.header import column_key
from paralab.data.files.records import parse_json
from paralab.data.files.textfile import read_lines
from paralab.errors import ParalabError

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"\s*[{:,]\s*")


class JsonLines(Document):
    def texts(self) -> Iterator[str]:
        for _, record, name in self._records():
            self._require_unmarked(record)
            yield record[name] if isinstance(record.get(name), str) else ""

    def write(self, versions: Versions, paths: Sequence[Path]) -> None:
        with paths[0].open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            for (line, record, name), own in zip(self._records(), versions, strict=True):
                for origin, text, score in own:
                    written = line if text is None else _replaced(line, name, text)
                    marks = json.dumps({MARKS[0]: origin, MARKS[1]: score and round(score, 4)})
                    file.write(f"{written[:-1]}{', ' if record else ''}{marks[1:]}\n")

    def _records(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        """Each line, its object, and that object's name for the column."""
        file, key, exact = File(self.column.path), None, None
        for number, text in enumerate(read_lines(file), start=1):
            if not (line := text.strip()):
                continue
            if not (line.startswith("{") and line != "{"):
                raise ParalabError(
                    f"{file}, line {number} is not a JSON object. Save it as JSON Lines, with an "
                    'object such as {"text": "..."} on each line.'
                )
            record, key = parse_json(line, number, file), key or self.column.table()[1][0]
            exact = self.column.name if self.column.name in record else exact
            yield line, record, exact or next((n for n in record if column_key(n) == key), key)


def _replaced(line: str, name: str, text: str) -> str:
    """The object in `line`, with `text` as the value of `name`."""
    end, spans = 0, {}
    while opening := _BETWEEN.match(line, end):
        key, end = _DECODER.raw_decode(line, opening.end())
        colon = _BETWEEN.match(line, end)
        assert colon
        _, end = _DECODER.raw_decode(line, colon.end())
        spans[key] = colon.end(), end
    start, end = spans[name]
    return line[:start] + json.dumps(text, ensure_ascii=False) + line[end:]
