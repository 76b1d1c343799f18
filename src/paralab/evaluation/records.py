"""What a system wrote for an item, as it is saved, so that it can be scored again or compared."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self

from paralab.data.files.file import read_lines
from paralab.decoding.answer import Answer
from paralab.errors import ParalabError

SHARES = ("kept", "reworded", "fluent", "good")


class Record(NamedTuple):
    source: str
    paraphrases: list[dict[str, Any]]  # best first, each with at least its "text"
    references: list[str]
    verdict: dict[str, bool] | None = None  # the judges', on each of the SHARES

    @classmethod
    def of(cls, answer: Answer, references: Sequence[str] = ()) -> Self:
        return cls(answer.source, list(map(asdict, answer.paraphrases)), list(references))

    @property
    def written(self) -> str:
        return self.paraphrases[0]["text"] if self.paraphrases else ""

    @property
    def output(self) -> str:
        """An input left without a paraphrase counts as a copy."""
        return self.written if self.written.strip() else self.source

    @property
    def rule(self) -> str | None:
        return self.paraphrases[0].get("rule") if self.paraphrases else None

    def to_json(self) -> str:
        return json.dumps({k: v for k, v in self._asdict().items() if v is not None})


def read_records(path: Path) -> list[Record]:
    records = []
    for number, line in enumerate(read_lines(path), start=1):
        try:
            record = Record(**json.loads(line))
            "".join([record.source, record.output, *record.references])  # all must be text
            if record.verdict is not None and set(record.verdict) != set(SHARES):
                raise ValueError("its verdict is incomplete")
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ParalabError(
                f"{path}, line {number} is damaged ({error}). Write the outputs again with "
                "`paralab evaluate --out`."
            ) from error
        records.append(record)
    return records
