import json
import shutil

import pytest
import torch

import paralab
from paralab.data.words import split_words
from paralab.ruler.model import Prompt, RulerModel
from paralab.ruler.rule import Rule
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import DecodingSettings

RULE = Rule.parse("how do i $1 -> how can i $1")


@pytest.fixture
def model(network, vocabulary, size):
    return RulerModel(network, vocabulary, Rulebook([Entry(RULE)]), size, DecodingSettings(rules=2))


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "run" / "model", "sample")
    return tmp_path / "run" / "model"


def test_a_model_folder_stands_alone_and_reloads_whole(model, folder, tmp_path):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors", ".txt"}
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in folder.iterdir())
    loaded = paralab.load(shutil.move(folder, tmp_path / "elsewhere"))
    assert (loaded.size, loaded.decoding) == (model.size, model.decoding)
    assert loaded.rules.entries == model.rules.entries
    assert loaded.vocabulary.spelling == model.vocabulary.spelling
    torch.testing.assert_close(loaded.network.state_dict(), model.network.state_dict())


@pytest.mark.parametrize("name", ["model.json", "vocabulary.json", "weights.safetensors"])
def test_a_cut_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:50])
    with pytest.raises(paralab.ParalabError, match=name):
        paralab.load(folder.parent)


@pytest.mark.parametrize(
    "name", ["model.json", "vocabulary.json", "weights.safetensors", "rules.txt"]
)
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(paralab.ParalabError, match=name):
        paralab.load(folder)


@pytest.mark.parametrize(
    ("change", "cause"), [({"format_version": 2}, "Upgrade"), ({"method": "x"}, "no method 'x'")]
)
def test_a_folder_from_a_later_release_is_refused(folder, change, cause):
    card = folder / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(paralab.ParalabError, match=cause):
        paralab.load(folder)


@pytest.mark.parametrize(
    ("texts", "n", "cause"), [("text", 1, "list"), ([None], 1, "string"), (["a b"], 0, "1 to 50")]
)
def test_a_wrong_call_is_explained(model, texts, n, cause):
    with pytest.raises(paralab.ParalabError, match=cause):
        model.paraphrase(texts, n)


def test_a_rule_is_credited_only_with_outputs_that_follow_it():
    prompt = Prompt(split_words("how do i go"), split_words("how can i go"), RULE)
    assert prompt.rule_behind(split_words("how can i leave")) == str(RULE)
    assert prompt.rule_behind(split_words("how should i go")) is None
