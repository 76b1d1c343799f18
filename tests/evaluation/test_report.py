import pytest

from paralab.errors import ParalabError
from paralab.evaluation.protocols import score
from paralab.evaluation.report import HEADINGS, score_table


def result(ibleu: float, signature: str = "protocol:x") -> dict:
    copy = {"ibleu": -7.17, "bleu": 100.0}
    return {"ibleu": ibleu, "bleu": 25.0, "signature": signature, "copy": copy}


def test_systems_then_copy_then_the_signature():
    assert score_table({"RULER": result(12.346), "no rules": result(-0.001)}).splitlines() == [
        "          iBLEU    BLEU",
        "RULER     12.35   25.00",
        "no rules   0.00   25.00",
        "Copy      -7.17  100.00",
        "",
        "protocol:x",
    ]


def test_every_figure_of_a_real_score_has_a_column():
    scored = score(["a b"], ["a c"], [["a d"]])
    heading = score_table({"system": scored}).splitlines()[0]
    assert all(HEADINGS[figure] in heading for figure in scored["intervals"])


def test_scores_on_different_items_share_no_table():
    with pytest.raises(ParalabError, match="signatures differ"):
        score_table({"a": result(1, "data:1"), "b": result(2, "data:2")})


def test_no_rows_is_explained():
    with pytest.raises(ParalabError, match="no scores"):
        score_table({})
