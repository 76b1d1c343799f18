from dataclasses import replace
from pathlib import Path

import pytest

from paralab.data.dataset import Dataset
from paralab.errors import ParalabError

TOY = Dataset(
    "toy",
    synthetic=False,
    train=[["a café", 'a "bar"'], ["line\u2028and\nbreak"]],
    valid=[["b", "c"]],
    test=[["d", "e", "f"]],
    split_seed=7,
    sources={"toy.tsv": "abc"},
    dropped={"empty rows": 2},
)


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    TOY.save(tmp_path / "toy")
    return tmp_path / "toy"


def test_loaded_equals_saved(folder: Path) -> None:
    assert Dataset.load(folder) == TOY
    assert (folder / "test.jsonl").read_text() == '{"sentences": ["d", "e", "f"]}\n'


def test_label_says_when_synthetic() -> None:
    assert (TOY.label, replace(TOY, synthetic=True).label) == ("toy", "toy (synthetic)")


def test_split_by_name() -> None:
    assert TOY.split("valid") == [["b", "c"]]
    with pytest.raises(ParalabError, match="'name'.*train, valid, test"):
        TOY.split("name")


def test_save_neither_overwrites_nor_leaves_a_draft(folder: Path) -> None:
    with pytest.raises(ParalabError, match="Cannot write"):
        replace(TOY, name="other").save(folder)
    assert Dataset.load(folder) == TOY
    assert list(folder.parent.iterdir()) == [folder]


def test_other_folders_are_refused(tmp_path: Path) -> None:
    with pytest.raises(ParalabError, match="no such folder.*paralab prepare"):
        Dataset.load(tmp_path / "absent")
    with pytest.raises(ParalabError, match="no manifest.json"):
        Dataset.load(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "version 2.*Upgrade"),
        ("{", "", "not JSON"),
        ('"synthetic": false', '"synthetic": "no"', "no valid 'synthetic'"),
        ('"clusters": 2', '"clusters": 3', r"train\.jsonl was cut or edited"),
    ],
)
def test_a_bad_manifest_is_refused(folder: Path, old: str, new: str, message: str) -> None:
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(ParalabError, match=message):
        Dataset.load(folder)


@pytest.mark.parametrize("sentences", ['["a', '"ab"', "[]", '["a", 1]', '["a", " "]', "null"])
def test_a_bad_line_is_named(folder: Path, sentences: str) -> None:
    with (folder / "valid.jsonl").open("a") as file:
        file.write(f'{{"sentences": {sentences}}}\n')
    with pytest.raises(ParalabError, match=r"valid\.jsonl, line 2"):
        Dataset.load(folder)
