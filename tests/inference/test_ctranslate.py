import pytest
import torch

from paralab.inference.ctranslate import CTranslate2
from paralab.inference.settings import SearchSettings
from paralab.models.pretrained import Pretrained
from paralab.set2seq.roundtrip import Translator

TEXTS = ["The house is small.", "Where is the station?", "I do not like rain in the morning."]
QUICK = SearchSettings(width=3, runtime="ctranslate2")


@pytest.fixture(scope="module")
def source():
    return Pretrained.find("google/flan-t5-small")


@pytest.fixture(scope="module")
def translator(source):
    return Translator(source.model(), source.tokenizer(), "translate English to German: ", source)


def test_without_rounding_it_finds_what_torch_finds(source, translator):
    ours = translator.search(translator.read(TEXTS), torch.full((3,), 30), SearchSettings(width=3))
    sources = translator.tokenizer([translator.prompt + text for text in TEXTS])["input_ids"]
    theirs = CTranslate2(source, kind="float32").search(sources, [30] * 3, QUICK)
    for [a, *_], [b, *_] in zip(ours, theirs, strict=True):
        assert a.tokens == b.tokens and a.likelihood == pytest.approx(b.likelihood, rel=0.01)


def test_without_rounding_it_finds_a_text_as_likely_as_its_search_did(source, translator):
    runtime = CTranslate2(source, kind="float32")
    sources = translator.tokenizer([translator.prompt + text for text in TEXTS])["input_ids"]
    best = [beam[0] for beam in runtime.search(sources, [30] * 3, QUICK)]
    found = runtime.likelihoods(sources, [[*h.tokens, translator.end_token] for h in best])
    assert found == pytest.approx([h.likelihood for h in best], rel=0.01)


def test_a_translator_takes_it_by_a_setting_and_returns_no_cut_sentence(translator):
    assert "Haus" in translator.translate(TEXTS, settings=QUICK)[0]
    assert "_runtime" in vars(translator)
    found = translator.search(translator.read(TEXTS), torch.tensor([30, 30, 3]), QUICK)
    assert [bool(beam) for beam in found] == [True, True, False]


def test_it_keeps_to_the_common_pieces_and_those_of_its_input(source, translator):
    encode = translator.tokenizer.encode
    pieces, common = encode(translator.prompt + TEXTS[0]), encode("Das ist")
    [found] = CTranslate2(source, common).search([pieces], [30], QUICK)
    written = {piece for hypothesis in found for piece in hypothesis.tokens}
    assert written <= {*pieces, *common} and written - set(pieces) and written - set(common)


def test_a_public_model_is_converted_once_and_a_folder_each_time(source, marian, monkeypatch):
    CTranslate2(source)
    monkeypatch.setattr(CTranslate2, "_convert", lambda *_: pytest.fail("converted again"))
    CTranslate2(source)
    with pytest.raises(pytest.fail.Exception):
        CTranslate2(Pretrained(marian.back))
