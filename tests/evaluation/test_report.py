import pytest

from paralab.errors import ParalabError
from paralab.evaluation.protocols import score
from paralab.evaluation.report import HEADINGS, score_table, table


def result(ibleu: float, signature: str = "protocol:x") -> dict:
    intervals = {"ibleu": [ibleu - 1, ibleu + 2]}
    copy = {"ibleu": -7.17, "intervals": intervals}
    return {"ibleu": ibleu, "intervals": intervals, "signature": signature, "copy": copy}


def test_systems_then_copy_then_the_signature():
    assert score_table({"RULER": result(12.346), "no rules": result(-0.001)}).splitlines() == [
        "                iBLEU",
        "RULER     12.35 ±1.50",
        "no rules   0.00 ±1.50",
        "Copy      -7.17 ±1.50",
        "",
        "protocol:x",
    ]


@pytest.mark.parametrize(
    ("style", "escaped"), [("markdown", r"a\|b\_\<i\> \$1\&"), ("latex", r"\$1\&")]
)
def test_a_name_stays_text(style, escaped):
    assert escaped in table([["", "iBLEU"], ["a|b_<i> $1&", "1"]], style)


def test_latex_has_true_signs():
    assert r"$-$1.50 $\pm$0.20" in table([["", "iBLEU"], ["t5-3b", "-1.50 ±0.20"]], "latex")


def test_latex_takes_no_name_for_an_argument():
    assert r"{}[a\textbar{}b]" in table([["", "iBLEU"], ["[a|b]", "1"]], "latex")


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
