import json
import shutil

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from nltk.metrics.agreement import AnnotationTask
from openpyxl import load_workbook

from paralab.evaluation.ratings import cohens_kappa

FIRST_ROW = 5


@pytest.fixture
def sheets(saved, paralab_command, tmp_path):
    runs = saved("weak"), saved("strong")
    flags = ["--items", 10, "--raters", 2, "--out", tmp_path / "sheets"]
    assert paralab_command("ratings", "export", *runs, *flags).status == 0
    return sorted((tmp_path / "sheets").glob("*.xlsx"))


def rows(book):
    return list(book.active.iter_rows(min_row=FIRST_ROW))


def fill(path, rate):
    """With made-up ratings."""
    book = load_workbook(path)
    for _, source, output, relevance, dissimilarity in rows(book):
        relevance.value, dissimilarity.value = rate(source.value, output.value)
    book.save(path)


def test_sheets_are_blind_shuffled_and_hold_no_formula(sheets):
    first, second = (
        [[cell.value for cell in row] for row in rows(load_workbook(s))] for s in sheets
    )
    assert first != second and sorted(first) == sorted(second) and len(first) == 20
    assert "weak" not in str(first) and "=1+1" in str(first)
    assert all(cell.data_type != "f" for row in rows(load_workbook(sheets[0])) for cell in row)


def test_ratings_come_back_to_their_systems(sheets, paralab_command):
    for bias, path in enumerate(sheets):
        fill(path, lambda s, o, bias=bias: (1 + bias if "=" in o else 5, 1 + len(s) % 2))
    result = paralab_command("ratings", "read", sheets[0].parent, "--format", "json")
    found = json.loads(result.out)
    assert found["weak"]["relevance"] == {"mean": 1.5, "kappa": 0, "ratings": 20}
    assert found["strong"]["relevance"] == {"mean": 5, "kappa": None, "ratings": 20}
    assert found["strong"]["dissimilarity"]["kappa"] == 1


def test_no_rater_is_counted_twice_silently(sheets, paralab_command):
    path = sheets[0]
    fill(path, lambda source, output: (2, 3))
    shutil.copy(path, path.with_stem("sheet-1 (1)"))
    assert "agree on everything" in paralab_command("ratings", "read", path.parent).err

    row = rows(load_workbook(path))[0][0].value
    path.with_suffix(".csv").write_text(f"id,relevance,dissimilarity\n{row},4,4\n")
    refused = paralab_command("ratings", "read", path.parent)
    assert refused.status == 1 and "one rater's sheet" in refused.err


def test_a_rating_off_the_scale_is_placed(sheets, paralab_command):
    fill(sheets[1], lambda source, output: (6, 1))
    error = paralab_command("ratings", "read", sheets[0].parent).err
    assert f"sheet-2.xlsx, line {FIRST_ROW}: the relevance is '6'" in error


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=2, max_size=12))
def test_kappa_is_nltks(pairs):
    assume(len({rating for pair in pairs for rating in pair}) > 1)
    task = AnnotationTask([(who, n, pair[who]) for n, pair in enumerate(pairs) for who in (0, 1)])
    assert cohens_kappa(pairs) == pytest.approx(task.kappa())
