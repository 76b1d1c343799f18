"""What a table asks for: a system on each row, and the data to train and test on in each column."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from paralab.errors import ParalabError

FOLDER = Path("experiments/tables")


class Training(NamedTuple):
    recipe: str  # in experiments/, without .yaml. Its name begins with the method's.
    data: str
    settings: dict[str, Any]  # that depart from the recipe

    @property
    def name(self) -> str:
        return _joined(Path(self.recipe).name, self.data, *_spelled(self.settings))

    @property
    def method(self) -> str:
        return self.name.split("-")[0]

    @property
    def is_shipped(self) -> bool:
        """A model that comes with paralab, and so has no recipe to train by."""
        return self.recipe == "general"

    @property
    def recipe_file(self) -> Path:
        return Path("experiments", f"{self.recipe}.yaml")


class Trial(NamedTuple):
    """A trained model on a test set. Tables that ask for the same one share it."""

    training: Training
    data: str
    items: int
    protocol: str
    preset: str
    decoding: dict[str, Any]

    @property
    def name(self) -> str:
        parts = [self.data, self.items, self.protocol, self.preset, *_spelled(self.decoding)]
        return f"{self.training.name}/{_joined(*parts)}"

    @property
    def corpora(self) -> set[str]:
        return {self.training.data, self.training.settings.get("pairs_from", self.data), self.data}


@dataclass
class Column:
    test: str
    train: str | None = None  # else the corpus that it tests on


@dataclass
class Row:
    recipe: str
    settings: dict[str, Any] = field(default_factory=dict)  # pairs_from is a corpus's name
    seeds: list[int] = field(default_factory=lambda: [0])
    train: str | None = None  # a corpus, or "test" for the column's test corpus
    only: str | None = None  # the one column that it stands in
    preset: str | None = None  # else the table's
    decoding: dict[str, Any] = field(default_factory=dict)


@dataclass
class Claim:
    """That the row `ahead` has a higher iBLEU than each of the rows `of`."""

    says: str
    ahead: str
    of: list[str]


@dataclass
class Table:
    name: str
    title: str
    about: str
    items: int
    columns: dict[str, Column]
    rows: dict[str, Row]
    figures: list[str] = field(default_factory=list)  # after iBLEU and the judge's shares
    protocol: str = "ruler"
    preset: str = "paper"
    examples: bool = False  # show outputs, and no scores
    plot: str | None = None  # draw the rows, and pick out those with this in their name
    rules: int | None = None  # publish the first row's rules that have this much support
    claims: list[Claim] = field(default_factory=list)
    paper: dict[str, dict[str, float]] = field(default_factory=dict)  # its iBLEU, by corpus

    @classmethod
    def read(cls, path: Path) -> Self:
        values = yaml.safe_load(path.read_text(encoding="utf-8"))
        values["columns"] = {name: Column(**own) for name, own in values["columns"].items()}
        values["rows"] = {name: Row(**own) for name, own in values["rows"].items()}
        values["claims"] = [Claim(**own) for own in values.get("claims", [])]
        return cls(path.stem, **values)

    def cell(self, row_name: str, column_name: str) -> list[Trial]:
        """A trial for each seed."""
        row, column = self.rows[row_name], self.columns[column_name]
        data = column.test if row.train == "test" else row.train or column.train or column.test
        how = self.items, self.protocol, row.preset or self.preset, row.decoding
        seeded = [row.settings | ({"seed": seed} if seed else {}) for seed in row.seeds]
        return [Trial(Training(row.recipe, data, own), column.test, *how) for own in seeded]

    def rows_of(self, column: str) -> list[str]:
        return [name for name, row in self.rows.items() if row.only in (None, column)]

    def trials(self) -> list[Trial]:
        cells = (self.cell(row, column) for column in self.columns for row in self.rows_of(column))
        return [trial for cell in cells for trial in cell]


def read_tables(names: list[str] | None = None) -> list[Table]:
    paths = sorted(FOLDER.glob("*.yaml"), key=lambda path: path.stem)
    tables = {path.stem: Table.read(path) for path in paths}
    for name in names or []:
        if name not in tables:
            raise ParalabError(f"There is no table {name!r}. Choose from: {', '.join(tables)}.")
    return [tables[name] for name in names or tables]


def _spelled(settings: dict[str, Any]) -> list[str]:
    return [f"{name}_{value}" for name, value in sorted(settings.items())]


def _joined(*parts: object) -> str:
    return re.sub(r"[^\w.-]", "_", "-".join(map(str, parts))).lower()
