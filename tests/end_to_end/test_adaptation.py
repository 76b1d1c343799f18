"""Pairs from one corpus, and only sentences from another."""

import json
import random
from dataclasses import replace

import pytest

import paralab
from paralab.data import ParaphraseDataModule
from paralab.data.bitext import sample_bitext
from paralab.data.dataset import Dataset
from paralab.data.sample import build_sample
from paralab.evaluation.results import count_leakage

BRIEF = """
    --wandb.mode disabled --valid_items 4 --report_items 4 --report_judge false --stage.steps 6
    --stage.validations 1 --stage.batch_size 8 --network.width 16 --network.feedforward 16
    --network.min_clusters 2 --decoding.selection.selector null
""".split()  # noqa: SIM905
SAMPLE = build_sample()
SOURCE = replace(SAMPLE, name="source", synthetic=False, train=SAMPLE.train[:100])
ORDERS = [[f"Please send me order {n}.", f"A secret reference {n}."] for n in range(60)]
TARGET = Dataset("target", False, ORDERS[20:], ORDERS[:10], ORDERS[10:20])


@pytest.fixture
def train(paralab_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SOURCE.save("source")
    TARGET.save("target")
    command = ["--data", "target", "--out", "run", *BRIEF]
    return lambda method, flags="": paralab_command("train", method, *command, *flags.split())


def test_the_target_gives_no_pair_and_the_source_nothing_that_the_target_holds_out():
    leaky = replace(SOURCE, train=[*SOURCE.train, ["please send me order 12", "A leak."]])
    data, rng = ParaphraseDataModule(TARGET, pairs_from=leaky), random.Random(0)
    pairs = data.with_sentences(data.training_pairs(rng), rng)
    learned = {text for pair in pairs + data.validation_pairs() for text in pair[:2]}
    assert learned <= {text for cluster in SOURCE.train + SOURCE.valid for text in cluster}
    assert {pair.sentence for pair in pairs} == {cluster[0] for cluster in TARGET.train}
    assert [pair.source for pair in data.test_pairs()] == [cluster[0] for cluster in TARGET.test]


@pytest.mark.parametrize(
    ("method", "flags", "stages"),
    [
        ("pointer", "", {"pointer"}),
        ("mtl", "", {"mtl"}),
        ("sowreap", "", {"sowreap"}),
        (
            "dnpg",
            "--language_models.steps 10 --adaptation.steps 3",
            {"language_models", "dnpg", "adaptation"},
        ),
    ],
)
def test_a_run_is_scored_on_the_target_and_knows_both_corpora(
    train, tmp_path, method, flags, stages
):
    done = train(method, f"--pairs_from source {flags}")
    assert done.status == 0 and "test items of target" in done.out
    assert {path.name for path in (tmp_path / "run" / "logs").iterdir()} == stages
    card = json.loads((tmp_path / "run" / "model" / "model.json").read_text())
    assert card["trained_on"] == "target with the pairs of source"
    assert count_leakage("run", [SOURCE.train[0], TARGET.train[0], TARGET.test[0]]) == 2
    assert "secret" not in paralab.load("run").vocabulary


def test_a_stopped_run_refuses_other_pairs(train, monkeypatch, tmp_path):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("paralab.baselines.pointer.finish", stop)
    assert train("pointer", "--pairs_from source").status == 130
    (tmp_path / "source").rename(tmp_path / "old")
    replace(SOURCE, train=SOURCE.train[:50]).save("source")
    assert "the data has changed" in train("pointer", "--pairs_from source").err


def test_liu_takes_its_pairs_from_translations(train, tmp_path):
    for ending, side in zip(
        ("en", "xx"), zip(*sample_bitext().lines[:200], strict=True), strict=True
    ):
        (tmp_path / f"lines.{ending}").write_text("\n".join(side))
    assert "Name them with --pairs_from" in train("liu").err
    assert "no lines.de or lines.de.gz. Give --pairs_from" in train("liu", "--pairs_from lines").err
    assert "must differ" in train("liu", "--pairs_from lines --pivot en").err
    assert not (tmp_path / "run").exists()
    assert train("liu", "--pairs_from lines --pivot xx").status == 0
    assert paralab.load("run").generator.exemplars


def test_sentences_alone_are_told_where_to_get_pairs(train, tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(cluster[0] for cluster in ORDERS))
    assert "another corpus with --pairs_from" in train("mtl", "--data lines.txt").err
    assert train("mtl", "--data lines.txt --pairs_from source").status == 0
