import csv
import datetime
import io
import json
import re
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from openpyxl.chart import BarChart
from openpyxl.comments import Comment
from pyarrow import parquet

from paralab.augment import formats

FORMULAS = ["=1+2", "+one", "-two", "@three", '"=four"']


def written(name):
    return Path(name).read_bytes().decode()


def parsed(name, **options):
    return list(csv.reader(io.StringIO(written(name), newline=""), **options))


def save(rows, title="Data"):
    book = openpyxl.Workbook()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    book.save("in.xlsx")
    return book


@pytest.mark.parametrize(
    "suffix, column, given, wanted",
    [
        (
            "csv",
            "text",
            '\ufeffMy cards\r\nid;Text;note\r\n007;"a; b";"x\r\ny"\r\n\r\n;;\r\n008;c',
            "\ufeffMy cards\r\nid;Text;note;augment_origin;augment_score\r\n"
            '007;"a; b";"x\r\ny";1;\r\n007;"a; b again";"x\r\ny";1;0.5000\r\n'
            "\r\n;;;;\r\n008;c;;2;\r\n008;c again;;2;0.5000\r\n",
        ),
        (
            "tsv",
            "2",
            '"Big" one\tsay "hi" now\n',
            '"Big" one\tsay "hi" now\t1\t\n"Big" one\tsay "hi" now again\t1\t0.5000\n',
        ),
        (
            "csv",
            "text",
            "text\nyes, please\n",
            'text,augment_origin,augment_score\n"yes, please",1,\n"yes, please again",1,0.5000\n',
        ),
        (
            "jsonl",
            "text",
            '{"p":1.10,"m":{"text":"x"},"Text" : "\\u00e9 a"}\n\n{"Text":null}\n{}\n',
            '{"p":1.10,"m":{"text":"x"},"Text" : "\\u00e9 a", "augment_origin": 1, '
            '"augment_score": null}\n'
            '{"p":1.10,"m":{"text":"x"},"Text" : "é a again", "augment_origin": 1, '
            '"augment_score": 0.5}\n'
            '{"Text":null, "augment_origin": 2, "augment_score": null}\n'
            '{"augment_origin": 3, "augment_score": null}\n',
        ),
        (
            "csv",
            "text",
            'text,"label\n(final)"\nhi,"open\n',
            'text,"label\n(final)",augment_origin,augment_score\n'
            'hi,"""open",1,\nhi again,"""open",1,0.5000\n',
        ),
        (
            "json",
            "text",
            '[{"text": "hi", "p": [1.10]}]',
            '[\n {"text": "hi", "p": [1.10], "augment_origin": 1, "augment_score": null},\n'
            ' {"text": "hi again", "p": [1.10], "augment_origin": 1, "augment_score": 0.5}\n]\n',
        ),
    ],
    ids=["excel", "no header or quoting", "one column", "json lines", "quotes", "json"],
)
def test_other_cells_are_carried_as_they_were_written(augment, suffix, column, given, wanted):
    assert augment(suffix, given, "--column", column).status == 0
    assert written(f"out.{suffix}") == wanted


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a ,;"\n\r\té=', max_size=6), min_size=1, max_size=4), st.booleans())
@example(["line\n" * 200], False)
@example(["a,b\nc,d\ne,f"], False)
def test_any_cell_that_csv_writes_comes_back(augment, notes, quote_all):
    rows = [[f"text {i}", note] for i, note in enumerate(notes)]
    file = io.StringIO()
    csv.writer(file, quoting=int(quote_all)).writerows([["text", "note"], *rows])
    Path("out.csv").unlink(missing_ok=True)
    assert augment("csv", file.getvalue(), "--column", "text").status == 0
    assert [row[:2] for row in parsed("out.csv")[1:]] == [
        [text + added, note] for text, note in rows for added in ("", " again")
    ]


@pytest.mark.parametrize("suffix, delimiter", [("csv", ","), ("tsv", "\t")])
def test_a_paraphrase_is_never_a_formula(augment, model, suffix, delimiter):
    model.script = lambda text, seed: FORMULAS
    augment(suffix, f"text{delimiter}sum\nhello{delimiter}=B1\n", "-n", 5)
    rows = parsed(f"out.{suffix}", delimiter=delimiter)[2:]
    assert [row[0] for row in rows] == ["'=1+2", "'+one", "'-two", "'@three", '"=four"']
    assert {row[1] for row in rows} == {"=B1"}


def test_a_workbook_keeps_its_types_and_gets_no_formula(augment, model):
    model.script, day = lambda text, seed: FORMULAS[:1], datetime.datetime(2020, 2, 3)
    book = save([["Title"], [], ["code", "text", "day", "share"], ["007", "hi", day, 0.25], []])
    book.active.append(["=text", 12])
    book.active["A6"].data_type, book.active["D4"].number_format = "s", "0%"
    book.save("in.xlsx")
    assert augment("xlsx", None, "--column", "text").status == 0
    sheet = openpyxl.load_workbook("out.xlsx")["Data"]
    assert sheet["A1"].value == "Title" and list(sheet.values)[2:] == [
        ("code", "text", "day", "share", "augment_origin", "augment_score"),
        ("007", "hi", day, 0.25, 1, None),
        (None,) * 6,
        ("=text", 12, None, None, 2, None),
        ("007", "=1+2", day, 0.25, 1, 0.5),
    ]
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    assert sheet["D7"].number_format == "0%"


def test_a_workbook_comes_back_whole(augment):
    book = save([["text", "length"], ["hi", "=LEN(A2)"], ["ho", "=LEN(A3)"]])
    book.active["A3"].hyperlink, book.active["A3"].comment = (
        "https://example.com",
        Comment("odd", ""),
    )
    book.active.add_chart(BarChart(), "H1")
    book.create_sheet("Sums")["A1"] = "=SUM(Data!B2:B3)"
    book.save("made.xlsx")
    with ZipFile("made.xlsx") as made, ZipFile("in.xlsx", "w") as given:
        for name in made.namelist():  # only B2 gets a saved value
            given.writestr(
                name, re.sub(rb"A2\)</f><v ?(/|></v)>", b"A2)</f><v>2</v>", made.read(name))
            )
    assert augment("xlsx", None, "--sheet", "data").status == 0

    with ZipFile("in.xlsx") as given, ZipFile("out.xlsx") as out:
        assert out.namelist() == given.namelist()
        changed = [name for name in given.namelist() if out.read(name) != given.read(name)]
    assert changed == ["xl/worksheets/sheet1.xml"]
    sheet = openpyxl.load_workbook("out.xlsx")["Data"]
    assert list(sheet.values)[1:] == [
        ("hi", "=LEN(A2)", 1, None),
        ("ho", "=LEN(A3)", 2, None),
        ("hi again", 2, 1, 0.5),
        ("ho again", "=LEN(A3)", 2, 0.5),
    ]
    assert (sheet["A3"].hyperlink.target, sheet["A3"].comment.text) == (
        "https://example.com",
        "odd",
    )
    assert openpyxl.load_workbook("out.xlsx", data_only=True)["Data"]["B2"].value == 2


@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]
)
def test_parquet_keeps_its_types(augment, kind):
    columns = {
        "Text": pa.array(["hi", None], kind),
        "tags": pa.array([[1], None], pa.list_(pa.int8())),
    }
    parquet.write_table(pa.table(columns), "in.parquet")
    assert augment("parquet", None).status == 0
    out = parquet.read_table("out.parquet")
    assert out["tags"].type == columns["tags"].type and out.to_pydict() == {
        "Text": ["hi", "hi again", None],
        "tags": [[1], [1], None],
        "augment_origin": [1, 1, None],
        "augment_score": [None, 0.5, None],
    }


def test_parquet_keeps_the_ids_that_pandas_stores_as_a_range(augment):
    index = {"kind": "range", "name": "id", "start": 101, "stop": 103, "step": 1}
    about = {"index_columns": [index], "column_indexes": [{"numpy_type": "int64"}], "columns": []}
    table = pa.table({"text": ["hi", "ho"]}, metadata={"pandas": json.dumps(about)})
    parquet.write_table(table, "in.parquet")
    assert augment("parquet", None).status == 0
    out = parquet.read_table("out.parquet")
    assert out["id"].to_pylist() == [101, 101, 102, 102]
    assert out.schema.pandas_metadata["index_columns"] == ["id"]
    assert not out.schema.pandas_metadata["column_indexes"]


def test_a_new_row_has_the_label_that_a_merged_cell_shows(augment):
    book = openpyxl.Workbook()
    for row in ["text", "label"], ["hi", "greeting"], ["ho"]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save("in.xlsx")
    assert augment("xlsx", None).status == 0
    rows = [row[:2] for row in openpyxl.load_workbook("out.xlsx").active.values]
    assert rows[2:] == [("ho", None), ("hi again", "greeting"), ("ho again", "greeting")]


def test_a_paraphrase_that_the_encoding_cannot_spell_is_left_out(augment, model):
    model.script = lambda text, seed: [f"{text} → b", f"{text} €"][: 1 + (text == "thé")]
    Path("in.txt").write_bytes("café\r\nthé\r\n".encode("cp1252"))
    assert "encoding cannot spell" in augment("txt", None, "-n", 2).out
    assert Path("out.txt").read_bytes() == "café\r\nthé\r\nthé €\r\n".encode("cp1252")


def test_a_workbook_that_would_lose_something_is_refused(augment, model, monkeypatch):
    save([["text"], ["hi"]])
    monkeypatch.setattr(formats, "MOST_ROWS", 3)
    assert "could have 4 rows" in augment("xlsx", None, "-n", 3).err and not model.asked


def test_parallel_text_gets_a_draw_for_each_copy_and_as_many_originals(augment, model):
    model.script = lambda text, seed: [f"{text}\n{seed}"]
    Path("in.de").write_bytes(b"eins\r\n\r\nzwei\r\n\r\n")
    assert augment("en", "one\n\ntwo", "--parallel", "in.de", "out.de", "-n", 3).status == 0
    english, german, marks = (written(f"out.{e}").splitlines() for e in ("en", "de", "en.origins"))
    assert german == ["eins"] * 6 + [""] * 3 + ["zwei"] * 6
    assert english[:3] == ["one"] * 3 and len({line.split()[1] for line in english[3:6]}) == 3
    assert [line.split(" ")[0] for line in english] == ["one"] * 6 + [""] * 3 + ["two"] * 6
    assert marks[9:] == ["3\t"] * 3 + ["3\t0.5000"] * 3


def test_half_a_character_is_carried_and_never_reaches_the_model(augment, model):
    augment("jsonl", '{"text": "cut \\ud83d"}\n{"_text": "other"}', "--column", "text")
    assert model.asked == ["cut ?"] and '"cut \\ud83d"' in written("out.jsonl")


def test_banking77_comes_back_whole(augment, corpora):
    path = corpora / "banking77" / "train.csv"
    assert augment("csv", written(path), "--column", "text").status == 0
    (_, *given), (_, *rows) = parsed(path), parsed("out.csv")
    assert [row[:2] for row in rows if not row[3]] == given and len(given) == 10_003
    assert all(label == given[int(origin) - 1][1] for _, label, origin, _ in rows)
    assert len(rows) > 19_000 and any("\n" in text for text, _ in given)


def test_json_in_any_other_layout_is_refused(augment):
    for document in [{"data": [{"text": "hi"}]}, {"text": ["hi"], "label": ["a"]}]:
        assert "other things than objects" in augment("json", json.dumps(document)).err
