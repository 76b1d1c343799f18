import json
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from paralab.evaluation.metrics import SentenceBleu, upsa_tokens

WORDS = st.lists(st.sampled_from("abcd"), min_size=1, max_size=8)
ITEMS = st.lists(st.tuples(WORDS, st.lists(WORDS, min_size=1, max_size=3)), min_size=1, max_size=4)


def nltk_bleu(output, references):
    return sentence_bleu(references, output, smoothing_function=SmoothingFunction().method1)


@given(ITEMS)
def test_bleu_is_the_mean_of_nltks_with_ragged_references(items):
    metric = SentenceBleu()
    outputs = [" ".join(output).upper() + "?" for output, _ in items]
    metric.update(outputs, outputs, [list(map(" ".join, texts)) for _, texts in items])
    assert metric.compute().item() == pytest.approx(100 * fmean(nltk_bleu(*item) for item in items))


def test_text_is_split_as_upsas():
    text = """What's "well-known", (and) isn't it, I'm told?"""
    assert " ".join(upsa_tokens(text)) == "what 's well known , ( and ) isn 't it , i ' m told"
    assert " ".join(upsa_tokens("i 'm lost ? why ? ")) == "i 'm lost ? why"


def test_upsas_outputs_score_its_printed_row(corpora, paralab_command):
    files = [
        part
        for name in ("outputs", "sources", "references")
        for part in (f"--{name}", corpora / "published" / "upsa-quora" / f"{name}.txt")
    ]
    result = paralab_command(
        "score", "--protocol", "set2seq", "--format", "json", "--no-judge", *files
    )
    printed = {"ibleu": 12.02, "bleu": 18.18, "rouge1": 56.51, "rouge2": 30.69}
    scores = json.loads(result.out)
    assert {name: scores[name] for name in printed} == pytest.approx(printed, abs=0.05)
