import json
import shutil
from dataclasses import replace

import pytest
import torch
import transformers

from paralab.errors import ParalabError
from paralab.inference.guard import Masked
from paralab.model_folder import ModelFolder
from paralab.models.pretrained import Pretrained
from paralab.set2seq.roundtrip import RoundTrip, Translator
from paralab.set2seq.settings import RoundTripSettings

TEXTS = ["How do I learn to swim?", "Why is the sky blue in the day but not at night?", "Is it?"]


@pytest.fixture(scope="module")
def trip(marian):
    return RoundTrip.find(marian)


def test_stepping_with_a_cache_gives_the_models_own_probabilities(marian):
    saved = Pretrained(marian.back)
    translator = Translator(saved.model(), saved.tokenizer())
    source = translator.read(TEXTS)
    tokens = torch.tensor([[translator.start_token, 7, 9, 11]]).expand(3, -1)
    rows = torch.tensor([2, 0, 0, 1])
    with torch.no_grad():
        whole = translator.model(**source, decoder_input_ids=tokens).logits[rows, -1, 2:-1]
        _, state = translator.step(tokens[:, 0], translator.encode(source))
        state = state.select(rows)
        for place in (1, 2, 3):
            stepped, state = translator.step(tokens[rows, place], state)
    torch.testing.assert_close(stepped[:, 2:-1].softmax(-1), whole.softmax(-1))


def test_words_that_the_vocabulary_lacks_are_carried_by_stand_ins(trip):
    masked = Masked("Is x1 or 日本語 🙂, or 日本語?", trip.pieces.can_write)
    assert masked.text == "Is x1 or x2 x3, or x2?"
    assert masked.restore("X3 or x2 or x1?") == "🙂 or 日本語 or x1?"
    assert masked.restore("Is it x2?") is None


def test_one_marian_model_cannot_go_both_ways(marian):
    with pytest.raises(ParalabError, match="--translator.back"):
        RoundTrip.find(replace(marian, back=None))


def test_a_tokenizer_larger_than_its_model_is_refused(marian, tmp_path):
    folder = shutil.copytree(marian.back, tmp_path / "back")
    ids = json.loads((folder / "vocab.json").read_text())
    (folder / "vocab.json").write_text(json.dumps(ids | {"extra": len(ids)}))
    with pytest.raises(ParalabError, match="Vocabulary mismatch"):
        RoundTrip.find(replace(marian, back=str(folder))).back.translate(TEXTS)


def test_a_users_pickle_is_not_loaded(marian, trip, tmp_path):
    folder = shutil.copytree(marian.back, tmp_path / "back")
    (folder / "model.safetensors").unlink()
    torch.save(trip.back.model.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(ParalabError, match="safetensors"):
        RoundTrip.find(replace(marian, back=str(folder)))


def test_each_pivot_goes_into_the_prompts_and_is_saved(marian, tmp_path):
    trip = RoundTrip.find(replace(marian, pivot="Dutch, Greek", prompt="{source} to {target}? "))
    with ModelFolder.create(tmp_path / "model", "translator", "sample") as folder:
        trip.save(folder)
    trip = RoundTrip.load(ModelFolder.open(tmp_path / "model"))
    assert trip.languages == ["Dutch", "Greek"]
    read = trip.back.read(["it"], "Greek")["input_ids"][0]
    assert trip.pieces.decode(read) == "Greek to English? it"
    with pytest.raises(ParalabError, match="Several pivot"):
        RoundTrip.find(replace(marian, pivot="Dutch, Greek"))


@pytest.fixture(params=["m2m100", "nllb", "mbart", "mbart50"])
def multilingual(request, marian, tmp_path):
    """Saves an untrained model with language codes, told its languages or as it is published."""
    letters = "▁abcdefghijklmnopqrstuvwxyz"
    ids = {piece: n for n, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *letters])}
    (tmp_path / "ids.json").write_text(json.dumps(ids))
    scored = [(piece, -1.0) for piece in ids]
    kind, arguments, codes = {
        "m2m100": ("M2M100", [f"{tmp_path}/ids.json", f"{marian.back}/source.spm"], "en de"),
        "nllb": ("Nllb", [ids, []], "eng_Latn deu_Latn"),
        "mbart": ("MBart", [scored], "en_XX de_DE"),
        "mbart50": ("MBart50", [scored], "en_XX de_DE"),
    }[request.param]

    def save(source=None, target=None):
        codes_of = dict(zip(["en", "de"], codes.split(), strict=True))
        names = {"M2M100": ["vocab_file", "spm_file"]}.get(kind, ["vocab", "merges"])
        tokenizer = getattr(transformers, f"{kind}Tokenizer")(
            **dict(zip(names, arguments, strict=False)), src_lang=codes_of.get(source)
        )
        sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
        config = transformers.AutoConfig.for_model(
            "mbart" if "MBart" in kind else "m2m_100",
            vocab_size=300,
            d_model=8,
            init_std=1.0,
            decoder_start_token_id=2,
            **{f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()},
        )
        torch.manual_seed(0)
        model = transformers.AutoModelForSeq2SeqLM.from_config(config)
        if target:
            token = f"__{target}__" if kind == "M2M100" else codes_of[target]
            model.generation_config.forced_bos_token_id = tokenizer.convert_tokens_to_ids(token)
        model.save_pretrained(folder := tmp_path / f"{source}-{target}")
        tokenizer.save_pretrained(str(folder))
        return str(folder)

    return save


def test_a_multilingual_model_is_refused_unless_it_has_both_languages(multilingual, marian):
    for languages in [(None, None), ("de", None), (None, "en")]:
        settings = replace(marian, back=multilingual(*languages), prompt="to {target}: ")
        with pytest.raises(ParalabError, match="needs language codes"):
            RoundTrip.find(settings)


@torch.no_grad()
def test_a_multilingual_model_reads_and_writes_in_the_languages_it_was_given(multilingual, marian):
    trip = RoundTrip.find(replace(marian, back=multilingual("de", "en")))
    back, name = trip.back, trip.back.tokenizer.convert_ids_to_tokens
    source = back.read(["es ist"])
    assert any(piece.strip("_").startswith("de") for piece in name(source["input_ids"][0].tolist()))
    assert name(back.start_token).strip("_").startswith("en")
    opening = torch.tensor([[2, back.start_token]])
    whole = back.model(**source, decoder_input_ids=opening).logits[:, -1, 4:30].float()
    stepped, _ = back.step(opening[:, 1], back.encode(source))
    torch.testing.assert_close(stepped[:, 4:30].softmax(-1), whole.softmax(-1), atol=0.02, rtol=0)
    assert trip.pieces.targets(["it"])[0][-1] == back.end_token


def test_an_fsmt_model_is_refused_by_name(marian, tmp_path):
    transformers.FSMTConfig().save_pretrained(tmp_path)
    with pytest.raises(ParalabError, match="is an FSMT model"):
        RoundTrip.find(replace(marian, back=str(tmp_path)))
    with pytest.raises(ParalabError, match="is an FSMT model"):
        Pretrained.find(str(tmp_path)).model()


def test_a_decoder_only_model_is_no_translator(llama):
    with pytest.raises(ParalabError, match="is no translator"):
        RoundTrip.find(RoundTripSettings(str(llama), prompt="{source} to {target}: "))
