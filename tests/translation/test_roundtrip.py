import json
import shutil
from dataclasses import replace

import pytest
import torch

from paralab.decoding.masking import Masked
from paralab.errors import ParalabError
from paralab.nets.pretrained import Pretrained
from paralab.training.model_folder import ModelFolder
from paralab.translation.roundtrip import RoundTrip
from paralab.translation.translator import Translator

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
    with ModelFolder.create(tmp_path / "model", "translator", "sample", {}) as folder:
        trip.save(folder)
    trip = RoundTrip.load(ModelFolder.open(tmp_path / "model"))
    assert trip.languages == ["Dutch", "Greek"]
    read = trip.back.read(["it"], "Greek")["input_ids"][0]
    assert trip.pieces.decode(read) == "Greek to English? it"
    with pytest.raises(ParalabError, match="Several pivot"):
        RoundTrip.find(replace(marian, pivot="Dutch, Greek"))
