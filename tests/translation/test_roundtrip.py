import json
import shutil
from dataclasses import replace

import pytest
import torch

from paralab.errors import ParalabError
from paralab.translation.pieces import Masked
from paralab.translation.roundtrip import RoundTrip

TEXTS = ["How do I learn to swim?", "Why is the sky blue in the day but not at night?", "Is it?"]


@pytest.fixture(scope="module")
def trip(marian):
    return RoundTrip.find(marian)


def test_stepping_with_a_cache_gives_the_models_own_probabilities(trip):
    translator, source = trip.back, trip.back.read(TEXTS)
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
    masked = Masked("Is x1 or 日本語 🙂, or 日本語?", trip.pieces)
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
