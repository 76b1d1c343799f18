import json

import pytest

import paralab
from paralab.data.dataset import Dataset
from paralab.ruler.phrase import PhraseRule


@pytest.fixture
def lenient(monkeypatch):
    for module in ("ruler.pipeline", "baselines.rules"):
        monkeypatch.setattr(f"paralab.{module}.load_rate", lambda *_: lambda p: [0.95] * len(p))


def test_ruler_tries_its_rules_checks_its_pairs_and_teaches_itself(
    tiny, lenient, selector, paralab_command, tmp_path
):
    flags = "--trials.reads 200 --beta.checked 100 --beta.self_training 100 --beta.steps 150"
    flags += f" --decoding.selection.selector {selector}"
    assert paralab_command(*tiny(tmp_path, flags)).status == 0
    seconds = json.loads((tmp_path / "metrics.json").read_text())["seconds"]
    assert {"checked_pairs", "own_pairs"} <= seconds.keys()
    assert any(isinstance(entry.rule, PhraseRule) for entry in paralab.load(tmp_path).rules)


def test_a_pretrained_generator_makes_few_passes_over_few_pairs(
    tiny, lenient, selector, marian, paralab_command, tmp_path
):
    flags = f"--beta.checked 8 --beta.pretrained {marian.back} --report_preset fast"
    result = paralab_command(*tiny(tmp_path, f"{flags} --decoding.selection.selector {selector}"))
    assert result.status == 0 and "so it takes 6 steps" in result.err


def test_checks_with_no_selector_are_refused_before_any_training(tiny, paralab_command, tmp_path):
    result = paralab_command(*tiny(tmp_path / "run", "--beta.checked 100"))
    assert result.status == 1 and "turns off beta.checked" in result.err
    assert not (tmp_path / "run").exists()


def test_a_rulebook_is_learned_alone_and_paraphrases(
    small_data, lenient, paralab_command, tmp_path
):
    flags = "--decoding.selection.selector null --report_judge false --wandb.mode disabled"
    paths = "--data", small_data, "--out", tmp_path
    assert paralab_command("train", "rules", *paths, *flags.split()).status == 0
    texts = [cluster[0] for cluster in Dataset.load(small_data).test]
    found = [p for answer in paralab.load(tmp_path).answers(texts) for p in answer.paraphrases]
    assert found and all(paraphrase.rule for paraphrase in found)
