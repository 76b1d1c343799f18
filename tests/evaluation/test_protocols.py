import json
import re
from dataclasses import replace

import pytest
import torch

from paralab.errors import ParalabError
from paralab.evaluation.protocols import PROTOCOLS, get_protocol, score

SOURCES = ["How do I learn Python?", "What is the best way to lose weight?"]
OUTPUTS = ["How can I learn Python?", "How do I lose weight?"]
REFERENCES = [
    ["How can I learn Python quickly?", "How do I learn to code?"],
    ["What is the easiest way to lose weight?"],
]
FIGURES = {"ibleu", "bleu", "self_bleu", "meteor", "copies", "length_ratio"}


def test_a_result_is_plain_json_with_copys_figures_inside():
    result = score(OUTPUTS, SOURCES, REFERENCES)
    copied = score(SOURCES, SOURCES, REFERENCES)
    assert set(result) == FIGURES | {"intervals", "items", "missing", "signature", "copy"}
    assert result["items"] == 2
    assert result["copy"] == {figure: copied[figure] for figure in [*FIGURES, "intervals"]}
    assert json.loads(json.dumps(result)) == result


def test_copy_pays_the_whole_penalty():
    copy = score(OUTPUTS, SOURCES, REFERENCES)["copy"]
    assert 0 < copy["bleu"] < 100
    assert copy["ibleu"] == pytest.approx(0.7 * copy["bleu"] - 30)
    assert (copy["copies"], copy["length_ratio"]) == (100, 1)


def test_only_the_cased_protocol_minds_case():
    shouted = [output.upper() for output in OUTPUTS]
    assert score(shouted, SOURCES, REFERENCES) == score(OUTPUTS, SOURCES, REFERENCES)
    loud, plain = (score(texts, SOURCES, REFERENCES, "ruler-cased") for texts in (shouted, OUTPUTS))
    assert loud["bleu"] < plain["bleu"]
    assert loud["meteor"] == plain["meteor"]


def test_empty_outputs_score_as_copies():
    result = score(["", " "], SOURCES, REFERENCES)
    assert result == score(SOURCES, SOURCES, REFERENCES) | {"missing": 2}


def test_the_signature_follows_the_items_and_not_the_outputs():
    signature = score(OUTPUTS, SOURCES, REFERENCES)["signature"]
    assert re.fullmatch(
        r"protocol:ruler weight:0\.7 case:lower tok:13a data:[0-9a-f]{8} items:2 "
        r"sacrebleu:\d\S+ nltk:\d\S+ wordnet:3\.\d",
        signature.replace("|", " "),
    )
    assert score(SOURCES, SOURCES, REFERENCES)["signature"] == signature
    assert score(OUTPUTS, OUTPUTS, REFERENCES)["signature"] != signature
    assert score(OUTPUTS, SOURCES, REFERENCES[::-1])["signature"] != signature


def test_one_process_of_many_can_score_alone(monkeypatch):
    alone = score(OUTPUTS, SOURCES, REFERENCES)
    # With no process group behind this claim, any attempt to gather raises.
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    assert score(OUTPUTS, SOURCES, REFERENCES) == alone


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((OUTPUTS[:1], SOURCES, REFERENCES), "1 outputs, 2 sources and 2 lists"),
        ((OUTPUTS, SOURCES, REFERENCES[:1]), "2 outputs, 2 sources and 1 lists"),
        (([], [], []), "nothing to score"),
        ((OUTPUTS, SOURCES, [["a"], []]), "Item 2 has no reference"),
        ((OUTPUTS, SOURCES, [[" "], ["a"]]), "Item 1 has no reference"),
        ((OUTPUTS, SOURCES, ["a", "b"]), "one string"),
        ((OUTPUTS, SOURCES, REFERENCES, "rular"), "'rular'.*ruler, ruler-cased"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    with pytest.raises(ParalabError, match=message):
        score(*arguments)


def test_only_protocols_with_meteor_need_wordnet(tmp_path, monkeypatch):
    monkeypatch.setenv("PARALAB_WORDNET", str(tmp_path))
    with pytest.raises(ParalabError, match="WordNet"):
        get_protocol("ruler").prepare()
    monkeypatch.setitem(PROTOCOLS, "plain", replace(get_protocol("ruler"), meteor=False))
    get_protocol("plain").prepare()
    assert set(score(OUTPUTS, SOURCES, REFERENCES, "plain")["intervals"]) == FIGURES - {"meteor"}
