import json
from pathlib import Path
from statistics import fmean

import pytest
import sacrebleu

from paralab.augment import nmt
from paralab.augment.nmt import NMT, NmtSettings
from paralab.errors import ParalabError
from paralab.set2seq.translator import learn_bpe
from paralab.training.checkpoints import SafeCheckpointIO
from paralab.training.recipe import parse_request

ROOT = Path(__file__).parents[2]
LINES = [(f"quelle {i}", f"this is the line with the number {i}") for i in range(40)]


def test_the_mean_is_of_sacrebleus_scores_and_the_test_is_paired():
    targets = [target for _, target in LINES]
    poor, fair = ([f"this is the line {words} {i}" for i in range(40)] for words in ("a", "with"))
    wanted = fmean(sacrebleu.corpus_bleu(own, [targets]).score for own in (poor, targets))
    found = nmt.compare_bleu([poor, targets], [fair, targets], LINES)
    assert found["original"]["bleu"] == pytest.approx(wanted)
    assert found["gain"]["low"] > 0 and found["gain"]["p"] < 0.01
    assert nmt.compare_bleu([poor, fair], [fair, poor], LINES)["gain"]["p"] == 1


def test_the_cut_has_no_held_out_sentence(tmp_path):
    for name, lines in {"train": LINES, "test": [("anders", LINES[0][1]), LINES[1]]}.items():
        for ending, side in zip(("de", "en"), zip(*lines, strict=True), strict=True):
            (tmp_path / f"{name}.{ending}").write_text("\n".join(side))

    def cut(size):
        settings = NmtSettings(pairs=size, test="test")
        return nmt.split_pairs(nmt.read_pairs(tmp_path / "train", settings), tmp_path, settings)

    train, valid, test = cut(None)
    assert sorted([*train, *valid]) == sorted(LINES[2:]) and len(valid) == len(test) == 2
    assert cut(5).train == train[:5]


def test_only_a_paraphrase_is_tagged_and_with_a_piece_that_no_text_has():
    bpe = learn_bpe([text for pair in LINES for text in pair], 100)
    lines = [LINES[0], (LINES[0][0], "line 0"), LINES[1]]
    found = nmt.tagged(lines, LINES, bpe.sep_token)
    assert found[::2] == LINES[:2] and found[1][1] == "line 0"
    assert bpe.encode(found[1][0]) == [bpe.sep_token_id, *bpe.encode(LINES[0][0])]


def test_the_paraphraser_is_loaded_once_the_processes_have_their_devices(
    paralab_command, monkeypatch, tmp_path
):
    run, opened = tmp_path / "run", []

    def load(*_):
        opened.append(run.exists())
        raise ParalabError("no such model")

    monkeypatch.setattr("paralab.methods.load", load)
    flags = ["--rewording.model", tmp_path, "--out", run, "--wandb.mode", "disabled"]
    assert "no such model" in paralab_command(NMT, *flags).err
    assert opened == [True] and not run.exists()


def test_the_experiment_trains_both_alike_and_scores_the_last_five(paralab_command, tmp_path):
    flags = """--pairs 20 --rewording.n 2 --rewording.decoding [decoder=set2seq] --valid_items 4
        --report_items 4 --network.width 16 --network.layers 1 --network.vocabulary 300
        --stage.steps 12 --stage.validations 6 --stage.batch_size 4 --wandb.mode disabled
        --tagged true"""
    flags = flags.split()
    model, run = ROOT / "tests/fixtures/format-1/set2seq", tmp_path / "run"
    result = paralab_command(NMT, "--rewording.model", model, "--out", run, *flags)
    assert result.status == 0 and "the last 5" in result.out, result.err

    metrics = json.loads((run / "metrics.json").read_text())
    counts = metrics["pairs"]
    assert counts["paraphrases"] > 20 and counts["augmented"] == 2 * 20 + counts["paraphrases"]
    assert metrics["items"] == 4 and "tok:13a" in metrics["signature"]
    weights = set()
    for arm in ("original", "augmented"):
        paths = run.glob(f"checkpoints/{arm}-[0-9]*")
        saved = list(map(SafeCheckpointIO().load_checkpoint, paths))
        assert sorted(own["global_step"] for own in saved) == [4, 6, 8, 10, 12]
        tensors = (own["state_dict"].values() for own in saved)
        weights |= {sum(w.sum().item() for w in own) for own in tensors}
    assert len(weights) == 10


@pytest.mark.parametrize("language", ["de", "zh", "ru"])
@pytest.mark.parametrize("size", ["", "-paper"])
def test_each_recipe_loads(language, size):
    recipe = ROOT / f"experiments/augmentation/{language}{size}.yaml"
    assert parse_request(NMT, NmtSettings, ["--config", str(recipe)]).settings.source == language


def test_the_samples_do_not_depend_on_the_number_of_processes(model, monkeypatch, tmp_path):
    model.script = lambda text, seed: [f"{text} {seed}"]
    lines, results = [(f"Satz {i}", f"line {i}") for i in range(200)], []
    for cut in (0, 1, 3):

        def shared(function, items, cut=cut):
            return function(items[:cut]) + function(items[cut:])

        monkeypatch.setattr(nmt, "shared_map", shared)
        results.append(nmt.augmented(lines, model, nmt.Rewording(n=2), tmp_path / str(cut)))
    assert results[0] == results[1] == results[2] and len(set(results[0])) == 600

    model.asked.clear()
    assert nmt.augmented(lines, model, nmt.Rewording(n=2), tmp_path / "3") == results[0]
    assert not model.asked
