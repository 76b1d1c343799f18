import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest

from paralab.data.dataset import Dataset
from paralab.data.prepare import prepare, summary
from paralab.errors import ParalabError


@pytest.fixture
def raw(tmp_path: Path) -> Path:
    """Forty clusters of three, each joined through a sentence that is spelled in two ways."""
    rows = ["question1,question2,is_duplicate", "up,down,0"]
    rows += [f"Why is {n} big?,What makes {n} big?,1" for n in range(40)]
    rows += [f"why is {n} big,How come {n} is big?,1" for n in range(40)]
    (path := tmp_path / "train.csv").write_text("\n".join(rows))
    return path


def contents(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


def test_out_defaults_to_data_name(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    assert prepare("sample") == Dataset.load(tmp_path / "data" / "sample")


def test_summary_gives_counts_and_dropped_rows(raw: Path, tmp_path: Path) -> None:
    text = summary(prepare("quora", raw, tmp_path / "out", seed=3))
    assert [" ".join(line.split()) for line in text.splitlines()] == [
        "quora, split with seed 3",
        "train 38 clusters 110 sentences",
        "valid 2 clusters 6 sentences",
        "test 2 clusters 6 sentences",
        "dropped 1 pairs that are not paraphrases, whose sentences are kept unpaired",
        "leak check: no sentence is in two splits",
    ]


def test_the_same_dataset_is_left_alone_and_another_refused(raw: Path, tmp_path: Path) -> None:
    (out := tmp_path / "out").mkdir()
    prepare("quora", raw, out)
    before = contents(out)
    (gzipped := tmp_path / "copy.gz").write_bytes(gzip.compress(raw.read_bytes()))
    prepare("quora", gzipped, out)
    with pytest.raises(ParalabError, match="--out"):
        prepare("quora", raw, out, seed=1)
    assert contents(out) == before
    assert str(tmp_path) not in before["manifest.json"]


def test_a_users_files_are_never_overwritten(raw: Path, tmp_path: Path) -> None:
    before = contents(tmp_path)
    for out in (tmp_path, raw):
        with pytest.raises(ParalabError, match="holds something other"):
            prepare("quora", raw, out)
    assert contents(tmp_path) == before


def test_wrong_arguments_are_explained(raw: Path, tmp_path: Path) -> None:
    with pytest.raises(ParalabError, match="'qoura'.*quora, wikianswers"):
        prepare("qoura", out=tmp_path / "out")
    with pytest.raises(ParalabError, match="Leave out --raw"):
        prepare("sample", raw, tmp_path / "out")


def test_files_do_not_depend_on_hash_randomisation(raw: Path, tmp_path: Path) -> None:
    script = (
        "import sys; from paralab.data.prepare import prepare; _, raw, out = sys.argv;"
        "prepare('quora', raw, f'{out}/quora'); prepare('sample', None, f'{out}/sample')"
    )
    for hash_seed in "12":
        command = [sys.executable, "-c", script, str(raw), str(tmp_path / hash_seed)]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True)
    for name in ("quora", "sample"):
        assert contents(tmp_path / "1" / name) == contents(tmp_path / "2" / name)


def test_a_given_test_set_keeps_its_order_and_its_clusters_leave_training(raw, tmp_path):
    (sources := tmp_path / "sources.txt").write_text("why is 7 big\nis it new\n")
    (references := tmp_path / "references.txt").write_text("what makes 7 big\nis it recent\n")
    dataset = prepare("quora", raw, tmp_path / "out", test=[sources, references])
    assert dataset.test == [["Why is 7 big?", "What makes 7 big?"], ["is it new", "is it recent"]]
    assert not any(" 7 " in text for cluster in dataset.train + dataset.valid for text in cluster)
    assert sum(len(cluster) == 3 for cluster in dataset.train + dataset.valid) == 39


def test_pairs_are_held_out_from_clusters_of_their_own(raw, tmp_path):
    dataset = prepare("quora", raw, tmp_path / "out", pairs=[10, 3])
    assert [list(map(len, split)) for split in (dataset.test, dataset.valid)] == [[2] * 10, [2] * 3]
    assert sum(len(cluster) == 3 for cluster in dataset.train) == 27
    with pytest.raises(ParalabError, match="from 40 clusters"):
        prepare("quora", raw, tmp_path / "more", pairs=[30, 10])


def test_a_cap_stops_the_reading_and_is_on_record(raw, tmp_path):
    dataset = prepare("quora", raw, tmp_path / "out", max_clusters=10)
    assert sum(len(c) > 1 for c in dataset.train + dataset.valid + dataset.test) == 10
    assert Dataset.load(tmp_path / "out").notes == ["reading stopped at 10 clusters"]
