import csv
import gzip
import hashlib
import io
import zipfile
from pathlib import Path
from typing import Final

import pytest

from paralab.data.corpora import build_quora
from paralab.errors import ParalabError

HEADER = "id\tqid1\tqid2\tquestion1\tquestion2\tis_duplicate\n"
PAIRS = [
    ('What does "hi" mean?', 'What is "hi", really?'),
    ("Is 5 odd?\nWhy?", "Why is 5 odd?"),
    ("How do I swim?", "How can I swim?"),
]


def table(pairs: list[tuple[str, str]], delimiter: str = "\t", quote_all: bool = False) -> bytes:
    text = io.StringIO()
    rows = [[n, 2 * n, 2 * n + 1, *pair, 1] for n, pair in enumerate(pairs)]
    quoting: Final = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([HEADER.split(), *rows])
    return text.getvalue().encode()


def write(folder: Path, text: str) -> Path:
    (path := folder / "pairs.tsv").write_text(text)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("quora_duplicate_questions.tsv", table(PAIRS)),
        ("quora_duplicate_questions.tsv.gz", gzip.compress(table(PAIRS))),
        ("train.csv", table(PAIRS, ",", quote_all=True)),
        ("train.csv", b"\xef\xbb\xbfMy export\r\n\r\n" + table(PAIRS, ";") + b";;;;;\r\n"),
    ],
    ids=["publisher", "gzipped", "kaggle", "spreadsheet"],
)
def test_reads_each_layout_from_a_file_or_its_folder(
    tmp_path: Path, name: str, content: bytes
) -> None:
    (tmp_path / name).write_bytes(content)
    dataset = build_quora(tmp_path)
    assert dataset == build_quora(tmp_path / name)
    assert sorted(map(sorted, dataset.train + dataset.valid + dataset.test)) == [
        ["How can I swim?", "How do I swim?"],
        ["Is 5 odd? Why?", "Why is 5 odd?"],
        ['What does "hi" mean?', 'What is "hi", really?'],
    ]
    assert dataset.sources == {name: hashlib.sha256(content).hexdigest()}
    assert dataset.dropped.keys() <= {"empty rows", "lines above the header"}


def test_every_dropped_row_is_counted(tmp_path: Path) -> None:
    rows = ["a\tb\t0", "a\tb\tmaybe", "a\t\t1", "?\tb\t1", "a\t1", "a\tb\tc\t1", '"a" b\tc\t1']
    text = table([*PAIRS, ("Same?", "same")]).decode() + "".join(f"7\t8\t9\t{r}\n" for r in rows)
    assert build_quora(write(tmp_path, text)).dropped == {
        "clusters with only one distinct sentence": 1,
        "pairs that are not paraphrases, whose sentences are kept unpaired": 1,
        "rows whose is_duplicate is not 0 or 1": 2,
        "rows with fewer than two sentences": 2,
        "rows that do not fit the columns": 1,
    }


def test_a_second_layer_of_quoting_is_undone(tmp_path: Path) -> None:
    pairs = [*PAIRS, ('"Is ""ok"" a word?"', '"Ok" or "okay"')]
    dataset = build_quora(write(tmp_path, table(pairs).decode()))
    clusters = map(set, dataset.train + dataset.valid + dataset.test)
    assert {'Is "ok" a word?', '"Ok" or "okay"'} in clusters


@pytest.mark.parametrize("later", ["plain", 'a "quoted" word', 'a length of 5"', '"Hi" twice'])
def test_glues_zip_is_read_with_its_quotes_as_text(tmp_path: Path, later: str) -> None:
    with zipfile.ZipFile(tmp_path / "QQP-clean.zip", "w") as archive:
        archive.writestr("QQP/train.tsv", f'{HEADER}1\t3\t4\t"open\tc\t1\n2\t5\t6\t{later}\td\t1\n')
        archive.writestr("QQP/dev.tsv", f"{HEADER}0\t1\t2\ta\tb\t1\n")
        archive.writestr("QQP/test.tsv", "id\tquestion1\tquestion2\n0\tx\ty\n")
    dataset = build_quora(tmp_path)
    clusters = {frozenset(cluster) for cluster in dataset.train + dataset.valid + dataset.test}
    assert clusters == set(map(frozenset, [('"open', "c"), (later, "d"), ("a", "b")]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("test_id,question1,question2\n0,a,b\n", "is_duplicate: its columns are testid"),
        (HEADER, "no paraphrases .* but no rows"),
        (HEADER + "0\t1\t2\ta\tb\t0\n", "but 1 pairs that are not paraphrases"),
    ],
)
def test_unusable_files_are_explained(tmp_path: Path, text: str, message: str) -> None:
    with pytest.raises(ParalabError, match=message):
        build_quora(write(tmp_path, text))


def test_a_wrong_path_is_explained(tmp_path: Path) -> None:
    with pytest.raises(ParalabError, match="does not hold Quora's quora_duplicate_questions.tsv"):
        build_quora(tmp_path)
    with pytest.raises(ParalabError, match="absent is not a file or folder"):
        build_quora(tmp_path / "absent")
