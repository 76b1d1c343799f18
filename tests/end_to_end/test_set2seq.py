import json
import shutil

import pytest

import paralab
from paralab.cli import main
from paralab.data.sample import build_sample

QUIET = "--wandb.mode disabled --valid_items 40 --report_items 40"


def train(method, out, flags):
    assert main(["train", method, "--out", str(out), *f"{QUIET} {flags}".split()]) == 0
    return out


def metrics(run):
    return json.loads((run / "metrics.json").read_text())


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    flags = "--stage.steps 500 --network.vocabulary 1000 --network.width 64 --network.layers 1"
    return train("translator", tmp_path_factory.mktemp("translator"), flags)


@pytest.fixture(scope="module")
def hybrid(translator, tmp_path_factory):
    """It outlives the translator's folder, since a local translator is copied."""
    copy = shutil.copytree(translator, tmp_path_factory.mktemp("copy") / "translator")
    flags = f"--translator.model {copy} --stage.steps 600 --network.width 64 --decoding.weight 3"
    flags += " --decoding.selection.min_score 0"  # little that so small a model writes is sound
    run = train("set2seq", tmp_path_factory.mktemp("set2seq"), flags)
    shutil.rmtree(copy)
    return run


def test_both_translators_learn(translator):
    assert all(own["bleu"] > 40 for own in metrics(translator)["scores"].values())


def test_all_three_decoders_are_scored_and_the_hybrid_rewords(hybrid):
    scores = metrics(hybrid)["scores_by_decoder"]
    assert scores["hybrid"] == metrics(hybrid)["scores"] != scores["set2seq"] != scores["roundtrip"]
    # This translator is nearly lossless, so that only set2seq can take it off the input.
    assert scores["hybrid"]["copies"] + 20 < scores["roundtrip"]["copies"]
    assert scores["hybrid"]["self_bleu"] > 40


@pytest.mark.parametrize("decoder", ["hybrid", "set2seq", "roundtrip"])
def test_the_reloaded_model_scores_what_the_run_did(decoder, hybrid, paralab_command, tmp_path):
    paralab_command("prepare", "sample", "--out", tmp_path)
    flags = f"--limit 40 --protocol set2seq --format json --decoding.decoder {decoder}".split()
    result = paralab_command("evaluate", hybrid, "--data", tmp_path, *flags)
    assert json.loads(result.out).items() >= metrics(hybrid)["scores_by_decoder"][decoder].items()


def test_odd_inputs_get_a_reason(hybrid):
    reasons = {
        "": "no words",
        "What is it?": "only stop words",
        "Why not?": "only stop words",
        "日本語 を 学ぶ": "another language",
        "how do I " * 167: "501 words",
    }
    for answer in paralab.load(hybrid).answers(reasons):
        assert not answer.paraphrases and reasons[answer.source] in answer.shortfall


def test_the_round_trip_alone_takes_stop_words(hybrid):
    model = paralab.load(hybrid, {"decoder": "roundtrip"})
    assert model.refusal("What is it?") is None


def test_a_word_that_cannot_be_spelled_survives(hybrid):
    model = paralab.load(hybrid, {"decoder": "set2seq", "selection.min_faithfulness": 0})
    (found,) = model.paraphrase(["How do I learn 日本語?"], n=3)
    assert found and all("日本語" in paraphrase.text for paraphrase in found)


def test_sampling_follows_its_seed(hybrid):
    search = {"strategy": "sample", "temperature": 2.0}  # or it would only copy
    model = paralab.load(hybrid, {"search": search, "selection.enabled": False})
    texts = [cluster[0] for cluster in build_sample().valid[:10]]
    first, again, other = (model.paraphrase(texts, 8, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_the_chance_of_a_synonym_can_be_changed_after_training(hybrid):
    def word_sets(chance):
        model = paralab.load(hybrid, {"replacement": chance})
        model.constructor.lexicon.synonyms = {"learn": ["study"]}
        return {" ".join(model._word_set("How do I learn Go?", seed)) for seed in range(100)}

    [never], [always] = word_sets(0), word_sets(1)
    assert always == never.replace("learn", "study") != never
    assert word_sets(None) == {never, always}


def test_a_plain_text_file_and_marian_are_enough(marian, tmp_path):
    (path := tmp_path / "mine.txt").write_text("\n".join(c[0] for c in build_sample().train[:200]))
    flags = f"--data {path} --translator.model {marian.model} --translator.back {marian.back}"
    run = train("set2seq", tmp_path / "run", f"{flags} --stage.steps 5 --network.width 16")
    assert metrics(run)["dataset"] == "mine" and "scores" not in metrics(run)
    assert paralab.load(run).trip.back.model.config.model_type == "marian"


def test_a_translator_for_another_script_is_refused_before_training(
    translator, paralab_command, tmp_path
):
    (path := tmp_path / "mine.txt").write_text("".join(f"Где дом {n}?\n" for n in range(40)))
    flags = ["--data", path, "--translator.model", translator, "--out", tmp_path / "run"]
    assert "Vocabulary mismatch" in paralab_command("train", "set2seq", *flags).err
    assert not (tmp_path / "run").exists()


def test_any_model_is_scored_on_any_dataset(run, hybrid, paralab_command, tmp_path):
    folders = [tmp_path / "0", tmp_path / "1"]
    for folder in folders:
        paralab_command("prepare", "sample", "--seed", folder.name, "--out", folder)
    flags = ["--data", *folders, "--limit", 8, "--format", "json"]
    result = paralab_command("compare", run, hybrid, *flags)
    first, second = json.loads(result.out)
    # Only the other seed's test split overlaps their training.
    assert result.err.count("Leak:") == 2
    assert not any("seen_in_training" in scores for scores in first["scores"].values())
    assert all(scores["seen_in_training"] > 0 for scores in second["scores"].values())
    assert list(first["scores"]) == list(second["scores"]) == [run.name, hybrid.name]
    assert first["signature"] != second["signature"]
