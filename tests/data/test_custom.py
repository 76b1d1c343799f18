import csv
import io
import json

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import ipc, parquet

from paralab.data.custom import build_custom
from paralab.data.files.columns import Column, Columns
from paralab.data.prepare import prepare, summary
from paralab.errors import ParalabError

PAIRS = [
    ["Where is the café, please?", "How do I get to the café?"],
    ['What does "null" mean?', "null"],
    ["Is it cheap; is it good?", "It’s cheap and good, no?"],
    ["NA", "=SUM(A1) is not available here"],
]
HEADER = ["sentence1", "sentence2"]
VERDICTS = [["paraphrase"], ["not_paraphrase"], ["paraphrase"], ["?"]]


def delimited(rows, delimiter=",", encoding="utf-8", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue().encode(encoding)


def workbook(*sheets):
    book, content = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(content)
    return content.getvalue()


def jsonl(records):
    return "\n".join(map(json.dumps, records)).encode()


def as_parquet(records):
    parquet.write_table(pa.Table.from_pylist(records), content := io.BytesIO())
    return content.getvalue()


RECORDS = [dict(zip(HEADER, pair, strict=True)) for pair in PAIRS]
FILES = {
    "clean.csv": delimited([HEADER, *PAIRS]),
    "bom.csv": delimited([HEADER, *PAIRS], encoding="utf-8-sig", quoting=csv.QUOTE_ALL),
    "windows.csv": delimited([["Sentence 1", " SENTENCE_2"], *PAIRS], ";", "cp1252"),
    "unicode.txt": delimited([HEADER, *PAIRS], "\t", "utf-16"),
    "titled.csv": delimited([["Paraphrases"], [], HEADER, PAIRS[0], ["", ""], *PAIRS[1:], []]),
    "joined.csv": delimited([HEADER, *PAIRS[:2], HEADER, *PAIRS[2:]]),
    "wrapped.csv": delimited([HEADER, *([t.replace(" ", "\n", 1) for t in p] for p in PAIRS)]),
    "unquoted.tsv": "\n".join(map("\t".join, [HEADER, *PAIRS])).encode(),
    "headless.tsv": delimited(PAIRS, "\t"),
    "headless.csv": delimited(PAIRS),
    "indexed.csv": delimited([["", "source", "target"], *([n, *p] for n, p in enumerate(PAIRS))]),
    "labelled.csv": delimited([[*HEADER, "Label"], *([*pair, "TRUE"] for pair in PAIRS)]),
    "grouped.csv": delimited(
        [["cluster_id", "text"], *([n, p[side]] for side in (0, 1) for n, p in enumerate(PAIRS))]
    ),
    "lists.csv": delimited([["text", "paraphrases"], *([a, str([b])] for a, b in PAIRS)]),
    "pandas.csv": delimited([["", 0, 1], *([n, *p] for n, p in enumerate(PAIRS))]),
    "bars.csv": delimited(PAIRS, "|"),
    "decimal.csv": delimited([[*HEADER, "label"], *([*pair, "1.00"] for pair in PAIRS)]),
    "decomposed.csv": delimited([HEADER, *PAIRS]).replace("é".encode(), "e\u0301".encode()),
    "numpy.csv": delimited([["sentences"], *([f"[{a!r}\n {b!r}]"] for a, b in PAIRS)]),
    "keyed.json": json.dumps({a: [b] for a, b in PAIRS}).encode(),
    "records.jsonl": jsonl(RECORDS),
    "lines.json": jsonl(RECORDS),
    "clusters.jsonl": jsonl({"sentences": pair} for pair in PAIRS),
    "records.json": json.dumps(RECORDS, indent=1).encode(),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}).encode(),
    "arrays.json": json.dumps(PAIRS).encode(),
    "columns.json": json.dumps(
        {k: dict(enumerate(r[k] for r in RECORDS)) for k in HEADER}
    ).encode(),
    "pairs.parquet": as_parquet(RECORDS),
    "lists.parquet": as_parquet([{"sentences": pair} for pair in PAIRS]),
    "book.xlsx": workbook([["My pairs"], [], HEADER, *PAIRS, [None, None]]),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **columns):
        (path := tmp_path / name).write_bytes(content)
        return build_custom([path], columns=Columns(**columns))

    return read


def clusters(dataset):
    return sorted(map(sorted, dataset.train + dataset.valid + dataset.test))


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_gives_the_clean_files_dataset(name, read):
    dataset, clean = read(name, FILES[name]), read("clean.csv", FILES["clean.csv"])
    assert clusters(dataset) == sorted(map(sorted, PAIRS))
    assert (dataset.train, dataset.test) == (clean.train, clean.test)


def test_a_tilde_is_the_home_folder_or_else_part_of_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "~my pairs.csv").write_bytes(
        delimited([HEADER, *([f"Is {n} odd?", f"Is {n} uneven?"] for n in range(40))])
    )
    prepare("custom", "~my pairs.csv", "~/mine")
    assert (tmp_path / "home" / "mine").is_dir()


def test_every_dropped_row_is_counted_and_a_fault_is_placed(read, caplog):
    rows = [["a", "b", 0], ["c", "", 1], [], ["d", "e", ""], ["f", "g", 1, "h"]]
    table = [["Title"], [*HEADER, "label"], *([*pair, 1] for pair in PAIRS), *rows]
    dataset = read("pairs.csv", delimited(table))
    assert list(dataset.dropped.values()) == [1] * 6
    assert dataset.train[-2:] == [["a"], ["b"]]
    assert "pairs.csv, line 11" in caplog.text


def test_a_stray_quote_stays_text_and_swallows_nothing(read, caplog):
    content = FILES["clean.csv"].replace(b"NA,", b'"Open,5" nail\n"Hi" there,hello\nNA,')
    found = clusters(read("pairs.csv", content.replace(b'"Open,5" nail', b'"Open,no close')))
    assert ['"Open', "no close"] in found and ['"Hi" there', "hello"] in found
    assert "line 5 has a stray quote" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message", "cure"),
    [
        (
            "a.csv",
            delimited([["links", "rechts"], *PAIRS]),
            "--columns",
            {"texts": ["Links", "rechts"]},
        ),
        (
            "a.csv",
            delimited([[*HEADER, "stars"], *([*p, 4] for p in PAIRS)]).replace(b"stars", b"label"),
            "line 2: the label '4'",
            {"positive": ["4", "5"]},
        ),
        (
            "a.csv",
            delimited([[*HEADER, "seen"], *([*p, n % 2] for n, p in enumerate(PAIRS))]),
            "'seen' looks like a label",
            {"label": "none"},
        ),
        (
            "a.csv",
            delimited([[*HEADER, "score"], *([*p, 4.5] for p in PAIRS)]),
            "'score' looks like a grade",
            {"label": "score", "positive": ["4.5"]},
        ),
        (
            "a.csv",
            delimited([[*HEADER, "class"], *map(list.__add__, PAIRS, VERDICTS)]),
            "'class' looks like a label",
            {"label": "none"},
        ),
        ("a.xlsx", workbook([["notes"]], [HEADER, *PAIRS]), "--sheet", {"sheet": "sheet2"}),
    ],
    ids=["names", "scale", "flag", "grade", "worded flag", "sheets"],
)
def test_what_is_ambiguous_gets_a_message_whose_cure_works(name, content, message, cure, read):
    with pytest.raises(ParalabError, match=message):
        read(name, content)
    assert clusters(read(name, content, **cure)) == sorted(map(sorted, PAIRS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "it is empty"),
        ("a.jsonl", FILES["records.jsonl"][:-9], "line 4 is not valid JSON"),
        ("a.json", FILES["records.json"][:-9], "is not valid JSON"),
        ("a.xlsx", FILES["book.xlsx"][:-99], "cut short, damaged"),
        ("a.parquet", FILES["pairs.parquet"][:-9], "cut short, damaged"),
        ("a.csv", "text\nЗдравствуйте\n".encode("cp1251"), "see line 2"),
        ("a.csv", "text\ncafé\n".encode() + b"th\xe9\n", "Save it as UTF-8"),
    ],
    ids=["empty", "jsonl", "json", "xlsx", "parquet", "encoding", "two encodings"],
)
def test_a_broken_file_is_named(name, content, message, read):
    with pytest.raises(ParalabError, match=f"{name}.*{message}"):
        read(name, content)


def test_plain_sentences_keep_their_commas_and_quotes(read):
    lines = [pair[0] for pair in PAIRS] + ['"Quoted"']
    dataset = read("sentences.txt", "\n".join([*lines, "", "quoted"]).encode())
    assert clusters(dataset) == sorted([line] for line in lines)
    assert dataset.dropped == {"empty rows": 1, "repeated sentences": 1}


@pytest.mark.parametrize("last", ["So, it goes.", "Question?"])
def test_sentences_in_a_csv_are_not_cut_at_commas_nor_taken_for_a_header(last, read):
    lines = ["If it rains a lot, we will stay at home.", "Yes, it is.", "No, thank you.", last]
    assert clusters(read("a.csv", "\n".join(lines).encode())) == sorted([line] for line in lines)


def test_clusters_without_a_header_may_differ_in_size(read):
    rows = [[f"Is {n} the same as {m}?" for m in range(2 + n)] for n in range(4)]
    assert clusters(read("a.csv", delimited(rows))) == rows


def test_flags_that_would_mislead_are_not_taken_silently(read):
    with pytest.raises(ParalabError, match="--positive needs a label"):
        read("a.csv", FILES["clean.csv"], positive=["4"])
    content = delimited([["links", "rechts"], *PAIRS])
    with pytest.raises(ParalabError, match="line 1 may be a header"):
        read("a.csv", content, texts=["1", "2"])
    assert len(clusters(read("a.csv", content, texts=["1", "2"], header=True))) == 4
    assert len(clusters(read("a.csv", content, texts=["1", "2"], header=False))) == 5
    for roles in [{"texts": ["sentence1", "1"]}, {"label": "sentence2"}]:
        with pytest.raises(ParalabError, match="has two roles"):
            read("a.csv", FILES["clean.csv"], **roles)


@pytest.mark.parametrize(
    "values", [["same", "other"], [1, -1], ["x", ""], [5, 4, 3, 2, 1], [0.91, 0.2, 0.35, 0.77]]
)
def test_a_label_by_any_name_is_noticed_however_late_it_varies(values, read):
    labels = values[:1] * 1100 + values
    rows = [[f"Is {n} big?", f"Is {n} large?", label, n] for n, label in enumerate(labels)]
    content = delimited([[*HEADER, "verdict", "id"], *rows])
    with pytest.raises(ParalabError, match="--label verdict"):
        read("a.csv", content)
    found = clusters(read("a.csv", content, label="verdict", positive=[str(values[0])]))
    assert sum(len(cluster) == 2 for cluster in found) == 1101


@pytest.mark.parametrize(
    "name, values", [("check", ["same", "close", "far", "off"]), ("match", range(0, 100, 7))]
)
def test_a_label_with_more_values_is_asked_for(name, values, read):
    rows = [[f"Is {n} late?", f"Is {n} overdue?", values[n % len(values)]] for n in range(12)]
    with pytest.raises(ParalabError, match=f"--label {name}"):
        read("a.csv", delimited([[*HEADER, name], *rows]))


def test_ids_dates_and_notes_are_no_labels(read):
    rows = [[n, 2 * n + 1, *pair, "2020-01-01", "odd" * (n == 1)] for n, pair in enumerate(PAIRS)]
    content = delimited([["", "id", *HEADER, "day", "note"], *rows])
    assert clusters(read("a.csv", content)) == sorted(map(sorted, PAIRS))


@pytest.mark.parametrize("blank", ["N/A", "#REF!", "nan", "0", "#NV", "Loading..."])
def test_what_stands_for_a_missing_sentence_chains_no_rows(blank, read):
    other = blank if blank.startswith("#") else blank.swapcase()
    dataset = read("a.csv", delimited([HEADER, *PAIRS, ["Why?", blank], ["Who?", other]]))
    assert clusters(dataset) == sorted(map(sorted, PAIRS))
    assert dataset.dropped["cells with an error, a placeholder or only a number"] == 2


def test_a_folder_that_datasets_saved_keeps_its_splits_and_its_class_names(tmp_path):
    """In the layout of `DatasetDict.save_to_disk`."""
    features = {"label": {"names": ["paraphrase", "not_paraphrase"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    rows = [record | {"label": 0} for record in RECORDS]
    other = {"sentence1": "Why?", "sentence2": "Who?", "label": 1}
    shards = {
        "train/data-00000-of-00002.arrow": rows[:1],
        "train/data-00001-of-00002.arrow": [rows[1], other],
        "train/cache-0123.arrow": rows,
        "validation/data-00000-of-00001.arrow": rows[2:3],
        "test/data-00000-of-00001.arrow": [other, rows[3]],
    }
    names = ["dataset_dict.json", "train/state.json", "train/dataset_info.json"]
    write_all(tmp_path, dict.fromkeys(names, b'{"splits": ["train", "test"]}'))
    for name, records in shards.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        table = pa.Table.from_pylist(records, metadata=metadata)
        with ipc.new_stream(tmp_path / name, table.schema) as writer:
            writer.write(table)
    dataset = build_custom([tmp_path])
    assert (dataset.valid, dataset.test) == (PAIRS[2:3], PAIRS[3:])
    assert sorted(map(sorted, dataset.train)) == sorted(
        [*map(sorted, PAIRS[:2]), ["Who?"], ["Why?"]]
    )
    texts = list(Column(tmp_path / "train", name="sentence1").read())
    assert texts == [PAIRS[0][:1], PAIRS[1][:1], ["Why?"]]
    with pytest.raises(ParalabError, match="one split"):
        list(Column(tmp_path).read())


def write_all(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


@pytest.mark.parametrize("names", ["train/a.csv test/a.csv", "trainset.csv testset.csv"])
def test_a_split_is_known_by_its_folder_or_as_a_set(names, tmp_path):
    contents = [delimited(PAIRS[1:] + [["Is it far?", "How far?"]]), delimited(PAIRS[:1])]
    files = {n: delimited([HEADER]) + c for n, c in zip(names.split(), contents, strict=True)}
    write_all(tmp_path, files)
    assert build_custom([tmp_path]).test == PAIRS[:1]


def test_aligned_files_keep_their_splits(tmp_path):
    files = {
        f"{split}.{ending}": "\n".join(pair[side] for pair in pairs).encode()
        for split, pairs in {"train": PAIRS[1:], "test": PAIRS[:1]}.items()
        for side, ending in enumerate(["src", "tgt"])
    }
    dataset = build_custom(write_all(tmp_path, files))
    assert (clusters(dataset), dataset.test) == (sorted(map(sorted, PAIRS)), PAIRS[:1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("eval.csv", FILES["clean.csv"], "Cannot tell the splits"),
        ("test.csv", delimited([HEADER]), "test.csv has no usable row"),
        ("test.csv", b"text\nWhich way is it?\n", "test.csv has no references"),
    ],
    ids=["unnamed", "empty", "unpaired"],
)
def test_a_doubtful_split_is_refused(name, content, message, tmp_path):
    with pytest.raises(ParalabError, match=message):
        build_custom(write_all(tmp_path, {"train.csv": FILES["clean.csv"], name: content}))


def test_two_aligned_files_are_pairs_unless_their_lengths_differ(tmp_path):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for side, path in enumerate(paths):
        path.write_text("\n".join(pair[side] for pair in PAIRS) + "\n\n" * side)
    assert clusters(build_custom(paths)) == sorted(map(sorted, PAIRS))
    paths[0].write_text(PAIRS[0][0])
    with pytest.raises(ParalabError, match="a.txt ends after line 1"):
        build_custom(paths)


@pytest.mark.parametrize("by", ["column", "key", "name"])
def test_a_users_splits_are_kept_and_their_leaks_are_reported(by, tmp_path):
    splits = {"train": PAIRS[:3], "dev": PAIRS[3:], "test": [[PAIRS[0][1].upper(), "Which way?"]]}
    (raw := tmp_path / "raw").mkdir()
    if by == "column":
        rows = [[*pair, name] for name, pairs in splits.items() for pair in pairs]
        (raw / "all.csv").write_bytes(delimited([[*HEADER, "split"], *rows]))
    elif by == "key":
        (raw / "all.json").write_text(json.dumps(splits))
    else:
        for name, pairs in splits.items():
            (raw / f"my_{name}.csv").write_bytes(delimited([HEADER, *pairs]))
    dataset = prepare("custom", raw, tmp_path / "kept")
    assert (len(dataset.train), dataset.valid, dataset.test) == (3, splits["dev"], splits["test"])
    assert "1 sentences are in two splits" in summary(dataset)
    clean = prepare("custom", raw, tmp_path / "clean", drop_leaks=True)
    assert (len(clean.train), clean.test) == (2, dataset.test)


def test_rows_that_a_clustering_left_out_are_no_cluster(tmp_path):
    rows = [[text, number] for number, pair in enumerate(PAIRS, start=-1) for text in pair]
    (path := tmp_path / "a.csv").write_bytes(delimited([["text", "cluster"], *rows]))
    assert build_custom([path]).dropped == {"rows with no cluster": 2}


def test_files_of_one_name_each_get_a_checksum(tmp_path):
    for split in ("train", "test"):
        (tmp_path / "raw" / split).mkdir(parents=True)
        rows = [[f"Is {split} {n} big?", f"Is {split} {n} large?"] for n in range(30)]
        (tmp_path / "raw" / split / "data.csv").write_bytes(delimited([HEADER, *rows]))
    prepare("custom", tmp_path / "raw", tmp_path / "out")
    sources = json.loads((tmp_path / "out" / "manifest.json").read_bytes())["sources"]
    assert len(set(sources.values())) == 2


def test_an_unknown_header_is_quoted_and_not_the_title_above_it(tmp_path):
    rows = [["Our questions"], [], ["Asked", "Another way to ask"], *PAIRS[:3]]
    (tmp_path / "a.xlsx").write_bytes(workbook(rows))
    with pytest.raises(ParalabError, match="line 3 .* 'Asked . Another way to ask'"):
        prepare("custom", tmp_path / "a.xlsx", tmp_path / "out")
