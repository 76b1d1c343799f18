import csv
import io

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from paralab.data.files.columns import OUTPUT, REFERENCE, Column, read_aligned
from paralab.data.files.formats import delimited_records
from paralab.errors import ParalabError

CELLS = st.text('ab ",;\t\n\r', max_size=5)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=4), st.sampled_from(",;|"))
def test_what_the_csv_module_writes_is_read_back(rows, delimiter):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter).writerows(rows)
    text.seek(0)
    found = list(delimited_records(text, delimiter, 3))
    assert [[cell.strip() for cell in record.cells] for record in found] == [
        [cell.strip() for cell in row] for row in rows
    ]
    assert (
        "".join(delimiter.join(record.as_written) + "\r\n" for record in found) == text.getvalue()
    )


def test_between_tabs_a_quote_swallows_no_whole_rows():
    lines = ['1\t"Big\ta\n', '2\tsmall"\tb\n', '3\t"two\n', 'lines"\tc\n', '"4\t5"\td\n']
    assert [record.cells for record in delimited_records(iter(lines), "\t", 3)] == [
        ["1", '"Big', "a"],
        ["2", 'small"', "b"],
        ["3", "two\nlines", "c"],
        ['"4', '5"', "d"],
    ]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.txt", "Yes, it is\n\nnull\n", None),
        ("a.csv", 'Text\n"Yes, it is"\n\nnull\n', None),
        ("a.csv", "Yes, it is\n\nnull\n", None),
        ("a.csv", "id;Frage\n1;Yes, it is\n2;\n;\n3;null\n", "frage"),
        ("a.tsv", "1\tYes, it is\n2\t\n3\tnull\n", "2"),
        ("a.jsonl", '{"text": "Yes, it is"}\n{"text": null}\n{"text": "null"}\n', None),
    ],
)
def test_lines_and_columns_give_the_same_texts(name, content, column, tmp_path):
    (path := tmp_path / name).write_text(content)
    assert list(Column(path, name=column).read()) == [["Yes, it is"], [""], ["null"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,question\na,b\n", "--column"),
        ("Frage\nwie geht es\n", "--header"),
        ("id,text\n1,a, b\n", "line 2 does not fit"),
        ("What they wrote,Our team\nhow do i cook it,food\ntell me a good joke,fun\n", "--header"),
        ("Message,2023,2024\nWhy is it late?,1,2\nWhere is it now?,3,4\n", "--header"),
        (",Frage\n0,Why is it late?\n1,Where is it now?\n", "--header"),
    ],
)
def test_a_doubtful_table_is_refused(content, message, tmp_path):
    (path := tmp_path / "a.csv").write_text(content)
    with pytest.raises(ParalabError, match=message):
        list(Column(path).read())


def test_files_of_unequal_length_are_refused_but_for_blank_lines_at_the_end(tmp_path):
    for name, text in {"a": "x\ny", "b": "z\n\n\n\n", "c": "z\n"}.items():
        (tmp_path / name).write_text(text)
    a, b, c = (Column(tmp_path / name) for name in "abc")
    assert read_aligned([a, b]) == [[["x"], ["z"]], [["y"], [""]]]
    with pytest.raises(ParalabError, match="a has 2, .*c has 1"):
        read_aligned([a, c])


def test_an_object_is_not_taken_for_an_empty_text(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"text": {"en": "How are you?"}}\n')
    with pytest.raises(ParalabError, match="line 1 holds an object"):
        list(Column(path).read())


@pytest.mark.parametrize(
    "name, content, column",
    [
        ("a.csv", "text,intent,kind\nplay jazz,music,order\nsend it,text,question\n", "text"),
        ("a.csv", "Text,,\nid,text,label\n1,play jazz,a\n2,send it,b\n", "text"),
        ("a.tsv", "play jazz\tmusic\nsend it\tquestion\n", "1"),
        ("a.tsv", "Questions, March\nid\ttext\tlabel\n1\tplay jazz\ta\n2\tsend it\tb\n", None),
        ("a.csv", "About,About,Us\nid,text,output\n1,play jazz,a\n2,send it,b\n", None),
        ("a.csv", "Source text\nplay jazz\nsend it\n", None),
        ("a.csv", ",0\n0,play jazz\n1,send it\n", "2"),
        ("a.csv", "0\nplay jazz\nsend it\n", None),
        ("a.csv", "play jazz,a|b|c\nsend it,d|e|f\n", "1"),
        ("a.csv", "play jazz;1,5;2,5;3,5\nsend it;4,5;5,5;6,5\n", "1"),
        ("a.txt", "text\tlabel\nplay jazz\ta\nsend it\tb\n", "text"),
    ],
)
def test_neither_a_title_nor_a_label_is_taken_for_the_header(tmp_path, name, content, column):
    (tmp_path / name).write_text(content)
    assert list(Column(tmp_path / name, name=column).read()) == [["play jazz"], ["send it"]]


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("line", ["Question, how do I pay?", "s2, i do not get it"])
@pytest.mark.parametrize("header, rest", [("", ""), ("text;label\n", ";a")])
def test_a_sentence_that_opens_with_a_usual_name_is_a_row(tmp_path, place, line, header, rest):
    texts = [f"how do i cook dish {n}{'?' * line.endswith('?')}" for n in range(3)]
    texts.insert(place, line)
    (path := tmp_path / "a.csv").write_text(header + "".join(f"{s}{rest}\n" for s in texts))
    column = Column(path, header=False if place == 0 and not header else None)
    assert list(column.read()) == [[text] for text in texts]


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.csv", """id,output\n1,"['a b', None]"\n2,[]\n"""),
        ("a.jsonl", '{"output": ["a b"], "error": null}\n{"output": "", "error": null}\n'),
    ],
)
def test_an_empty_list_or_record_is_a_missing_output(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert list(Column(tmp_path / name, OUTPUT).read()) == [["a b"], [""]]


def test_a_column_of_codes_is_no_reference(tmp_path):
    (path := tmp_path / "a.csv").write_text("source,paraphrase,target\na b,c d,en\n")
    assert list(Column(path, REFERENCE).read()) == [["c d"]]


def test_a_header_is_the_tables_and_not_a_text_files_beside_it(tmp_path):
    (tmp_path / "a.txt").write_text("a b\n")
    (tmp_path / "b.csv").write_text("Frage\nc d\n")
    files = [Column(tmp_path / name, header=True) for name in ("a.txt", "b.csv")]
    assert read_aligned(files) == [[["a b"], ["c d"]]]


def test_a_workbooks_escaped_line_end_is_a_space(tmp_path):
    book = openpyxl.Workbook()
    for row in ["text"], ["Hi Bob,_x000D_\nhow are you?"]:
        book.active.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert list(Column(path).read()) == [["Hi Bob, how are you?"]]


@pytest.mark.parametrize("name", ["a.pq", "a.parquet.gzip"])
def test_parquet_is_read_under_its_other_names_and_with_nanoseconds(tmp_path, name):
    times = {kind.__name__: pa.array([1], kind("ns")) for kind in (pa.timestamp, pa.duration)}
    parquet.write_table(pa.table({"text": ["a b"], **times}), tmp_path / name)
    assert list(Column(tmp_path / name).read()) == [["a b"]]
