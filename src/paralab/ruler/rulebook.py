"""The rulebook (Eq. 16-18): scored rules, the choice among them, and their text file."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from paralab.data.files.file import read_lines
from paralab.errors import ParalabError
from paralab.io import write_text
from paralab.model_folder import SHIPPED, ModelFolder
from paralab.ruler.index import RuleIndex
from paralab.ruler.phrase import AnyRule, parse_rule
from paralab.text.words import Words

RULES_FILE = "rules.txt"
SHIPPED_RULES = SHIPPED / "rules"  # experiments/rules/learn.py makes it

_SEPARATOR = "::"  # never part of a rule, whose punctuation marks stand apart
_HEADER = """\
# A rule on each line:  pattern -> rewrite :: score :: S(r) :: support :: example
# $1, $2, ... stand for one word or more. Of the rules that match, the highest scores are tried.
# With ~> for ->, a rule changes a phrase wherever it stands:  to buy a ~> to purchase a
# Change a score, delete a line, or add one. All after the rule is optional; the score is then 1,
# which puts the rule's draft first among the paraphrases, if it keeps the meaning.
"""


class Entry(NamedTuple):
    rule: AnyRule
    score: float = 1.0  # decides between the rules that match
    generalisability: float | None = None  # S(r) (Eq. 14)
    support: int | None = None  # training clusters in which it turns one member into another
    example: str | None = None  # a sentence that it matches
    learned: bool = False  # though its S(r) is not known

    @classmethod
    def parse(cls, line: str) -> Self:
        fields = [field.strip() for field in line.split(_SEPARATOR, 4)]
        rule, score, generalisability, support, example = fields + [""] * (5 - len(fields))
        try:
            entry = cls(
                parse_rule(rule.removeprefix("\\")),
                float(score or 1),
                float(generalisability) if generalisability else None,
                int(support) if support else None,
                example or None,
            )
        except ValueError:
            raise ParalabError("score, S(r) and support must be numbers, such as 0.5") from None
        if not (0 <= entry.score <= 1 and math.isfinite(entry.generalisability or 0)):
            raise ParalabError("a score must be from 0 to 1")
        return entry

    @property
    def is_users(self) -> bool:
        """A line that was added with no figures."""
        return self.score == 1 and self.generalisability is None and not self.learned

    def __str__(self) -> str:
        fields = ["" if field is None else " ".join(str(field).split()) for field in self[:-1]]
        while not fields[-1]:
            fields.pop()
        line = f" {_SEPARATOR} ".join(fields)
        return f"\\{line}" if line.startswith(("#", "\\")) else line


class Draft(NamedTuple):
    entry: Entry
    words: Words  # T(r, X)


class Rulebook:
    """Scored rules, best first.

    Args:
        entries: Each may also be a line of a rulebook, such as "how do i $1 -> how can i $1".
        origins: The training cluster that each rule was first drawn from, where that is known.
    """

    def __init__(
        self, entries: Iterable[Entry | str], origins: Mapping[AnyRule, int] | None = None
    ) -> None:
        parsed = (Entry.parse(entry) if isinstance(entry, str) else entry for entry in entries)
        self.origins = dict(origins or {})
        self.entries = sorted(parsed, key=lambda entry: -entry.score)
        self._index = RuleIndex([entry.rule for entry in self.entries])

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def to_rows(self) -> list[tuple[str, int | None]]:
        """Each line with its origin, for a checkpoint."""
        return [(str(entry), self.origins.get(entry.rule)) for entry in self.entries]

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[str, int | None]]) -> Self:
        origins = {Entry.parse(line): origin for line, origin in rows}
        return cls(origins, {e.rule: origin for e, origin in origins.items() if origin is not None})

    def drafts(self, words: Words) -> Iterator[Draft]:
        """What each matching rule makes of a sentence, best rule first, if that is a change."""
        entries = (self.entries[number] for number in self._index.matches(words))
        drafts = (Draft(entry, entry.rule.transform(words) or words) for entry in entries)
        return (draft for draft in drafts if draft.words != words)

    def matching(self, words: Words) -> list[Entry]:
        return [draft.entry for draft in self.drafts(words)]

    def choose(self, words: Words) -> Draft | None:
        """Eq. 18: the matching rule with the highest score."""
        return next(self.drafts(words), None)

    def write(self, path: Path) -> None:
        write_text(path, _HEADER + "".join(f"{entry}\n" for entry in self.entries))

    @classmethod
    def load(cls, folder: ModelFolder) -> Self:
        """Where S(r) belongs, format 1 has helped / (tried + 32), from which it does not follow."""
        rulebook = cls.read(folder.path / RULES_FILE)
        if folder.format_version > 1:
            return rulebook
        return cls(
            entry._replace(generalisability=None, learned=entry.generalisability is not None)
            for entry in rulebook.entries
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        entries = []
        for number, line in enumerate(read_lines(path), start=1):
            if line.strip() and not line.lstrip().startswith("#"):
                try:
                    entries.append(Entry.parse(line))
                except ParalabError as error:
                    raise ParalabError(f"{path}, line {number}: {error}.") from error
        return cls(entries)


def label(rules: Iterable[AnyRule]) -> str | None:
    """What a paraphrase's `rule` says."""
    return f" {_SEPARATOR} ".join(map(str, rules)) or None


def rule_table(entries: Iterable[Entry], sentence: str | None = None) -> str:
    """Each rule with its figures, and at work on `sentence` or else on its own example."""
    lines = [f"{'score':>7} {'S(r)':>6} {'support':>7}  rule"]
    for entry in entries:
        reward = "" if entry.generalisability is None else f"{entry.generalisability:.3f}"
        lines.append(f"{entry.score:7.4f} {reward:>6} {entry.support or '':>7}  {entry.rule}")
        if example := _example(entry, sentence):
            lines.append(f"{'':26}{example['source']}  =>  {example['draft']}")
    return "\n".join(lines)


def rule_json(entry: Entry, sentence: str | None = None) -> str:
    fields = entry._asdict() | {"rule": str(entry.rule), "example": _example(entry, sentence)}
    del fields["learned"]
    return json.dumps(fields)


def _example(entry: Entry, sentence: str | None) -> dict[str, str] | None:
    source = sentence or entry.example or ""
    draft = entry.rule.apply(source)
    return None if draft is None else {"source": source, "draft": draft}
