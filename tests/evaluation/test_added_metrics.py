import json

import pytest
import torch
from torchmetrics import Metric
from torchmetrics.functional.text import chrf_score, word_error_rate
from torchmetrics.text import CHRFScore, WordErrorRate

from paralab.errors import ParalabError
from paralab.evaluation.added_metrics import NAMED
from paralab.evaluation.metrics import checked_items
from paralab.evaluation.protocols import score
from paralab.evaluation.report import score_table

SOURCES = [
    "How do I learn Python?",
    "The meeting was put off until Friday.",
    "Which countries border Belize and Mexico?",
    "It's cold in São Paulo.",
]
OUTPUTS = [
    "What is the best way to learn Python?",
    "The meeting was postponed until Friday.",
    "What is the the the Belize and Mexico?",
    "It's cold in São Paulo.",
]
REFERENCES = [
    ["How can I learn Python fast?", "What is a good way to learn Python?"],
    ["They moved the meeting to Friday."],
    ["Which country lies next to Mexico and Belize?"],
    ["São Paulo is chilly."],
]
SMALL = {"model": "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b", "layer": 10}
# From bert-score 0.3.13 and parascore 1.0.5, under transformers 4.46.3. BERT-iBLEU is its paper's
# formula over bert-score's F1 and sacrebleu's sentence BLEU.
REFERENCE_CODE = {
    "bertscore": [0.980965, 0.936736, 0.905260, 0.934966],
    "self_bertscore": [0.931109, 0.982579, 0.912186, 1.0],
    "bert_ibleu": [0.907158, 0.888938, 0.860506, 0.0],
    "parascore": [0.999488, 0.962666, 0.930344, 0.95],
    "parascore_free": [0.951148, 0.962666, 0.930344, 0.95],
}


@pytest.mark.parametrize("name", NAMED)
def test_each_item_scores_as_in_the_reference_code(name):
    counts = NAMED[name](**SMALL).counts(checked_items(OUTPUTS, SOURCES, REFERENCES))
    assert [part / whole for part, whole in counts] == pytest.approx(REFERENCE_CODE[name], abs=1e-5)


def test_without_references_there_are_the_figures_that_need_none():
    found = score(OUTPUTS, SOURCES, metrics=[NAMED["bert_ibleu"](**SMALL)])
    assert set(found["intervals"]) == {"self_bleu", "copies", "length_ratio", "bert_ibleu"}
    assert found["bert_ibleu"] == pytest.approx(25 * sum(REFERENCE_CODE["bert_ibleu"]), abs=1e-3)
    assert found["signature"].endswith("|bertscore:roberta-base-L10")
    assert "BERT-iBLEU" in score_table({"mine": found})
    for metric in ("parascore", CHRFScore()):
        with pytest.raises(ParalabError, match="needs references"):
            score(OUTPUTS, SOURCES, metrics=[metric])


class Growth(Metric):
    def __init__(self):
        super().__init__()
        self.add_state("total", torch.tensor(0), "sum")

    def update(self, outputs, sources):
        self.total += len("".join(outputs)) - len("".join(sources))

    def compute(self):
        return self.total


def test_a_users_metrics_get_the_texts_that_they_expect():
    metrics = {"chrf": CHRFScore(), "wer": WordErrorRate(), "growth": Growth()}
    found = score(OUTPUTS, SOURCES, REFERENCES, "hrq", metrics)
    assert found["added"] == pytest.approx(
        {
            "chrf": float(chrf_score(OUTPUTS, REFERENCES)),
            "wer": float(word_error_rate(OUTPUTS, [texts[0] for texts in REFERENCES])),
            "growth": 14,
        }
    )
    assert found["copy"]["added"]["growth"] == 0


def test_the_command_takes_a_metric_by_its_path(paralab_command, tmp_path):
    flags = ["--no-judge", "--protocol", "hrq"]
    firsts = [texts[0] for texts in REFERENCES]
    for role, texts in {"sources": SOURCES, "outputs": OUTPUTS, "references": firsts}.items():
        (tmp_path / role).write_text("\n".join(texts), encoding="utf-8")
        flags += [f"--{role}", tmp_path / role]
    wer = ["--metric", "torchmetrics.text.WordErrorRate"]
    found = json.loads(paralab_command("score", *flags, *wer, "--format", "json").out)
    assert found["added"] == {"WordErrorRate": pytest.approx(word_error_rate(OUTPUTS, firsts))}
    assert "WordErrorRate" in paralab_command("score", *flags, *wer).out
    for name, message in [("bertscor", "Cannot make the metric"), ("pathlib.Path", "is not a")]:
        result = paralab_command("score", *flags, "--metric", name)
        assert result.status == 1 and message in result.err
