import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paralab.data.files.columns import Column, read_aligned
from paralab.data.files.formats import delimited_records
from paralab.errors import ParalabError

CELLS = st.text('ab ",;\t\n\r', max_size=5)


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=4), st.sampled_from(",;|"))
def test_what_the_csv_module_writes_is_read_back(rows, delimiter):
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=delimiter).writerows(rows)
    text.seek(0)
    found = list(delimited_records(text, delimiter, 3))
    assert [[cell.strip() for cell in own.cells] for own in found] == [
        [cell.strip() for cell in row] for row in rows
    ]
    assert "".join(delimiter.join(own.as_written) + "\r\n" for own in found) == text.getvalue()


def test_between_tabs_a_quote_swallows_no_whole_rows():
    lines = ['1\t"Big\ta\n', '2\tsmall"\tb\n', '3\t"two\n', 'lines"\tc\n', '"4\t5"\td\n']
    assert [own.cells for own in delimited_records(iter(lines), "\t", 3)] == [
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
        ("a.txt", "text\tlabel\nplay jazz\ta\nsend it\tb\n", "text"),
    ],
)
def test_neither_a_title_nor_a_label_is_taken_for_the_header(tmp_path, name, content, column):
    (tmp_path / name).write_text(content)
    assert list(Column(tmp_path / name, name=column).read()) == [["play jazz"], ["send it"]]
