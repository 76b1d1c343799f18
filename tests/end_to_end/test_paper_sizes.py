"""The recipes for GPUs, at their own sizes, for a few steps of a few pairs."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import paralab
from paralab.cli import main
from paralab.data.sample import build_sample

RECIPES = Path(__file__).parents[2] / "experiments"
QUIET = "--wandb.mode disabled --valid_items 2 --report_items 1 --decoding.selection.selector null"


def train(method, recipe, stages, folder, *flags):
    sample = build_sample()
    replace(sample, train=sample.train[:3]).save(data := folder / f"{method}-data")
    few = [f"--{s}.{k}" for s in stages for k in ("steps=2", "batch_size=2", "validations=1")]
    paths = ["--config", RECIPES / recipe, "--out", folder / method]
    paths += [] if method == "translator" else ["--data", data]
    assert main(list(map(str, ["train", method, *paths, *few, *QUIET.split(), *flags]))) == 0
    shutil.rmtree(folder / method / "checkpoints")  # gigabytes
    return paralab.load(folder / method, {"precision": "float32"})


def weights(network):
    return sum(own.numel() for own in network.parameters())


def test_ruler(tmp_path):
    stages = ["alpha", "learner", "beta", "separator.predictor"]
    model = train("ruler", "ruler-paper-gpu.yaml", stages, tmp_path)
    assert weights(model.generator.network) > 55e6 and model.generator.network.predictor


def test_separator(tmp_path):
    stages = ["stage", "separator.predictor"]
    model = train("separator", "baselines/separator-paper.yaml", stages, tmp_path)
    assert weights(model.generator.network) > 55e6
    first, *_ = model.vocabulary.encode(model.vocabulary.words, ())
    assert model.generator.network.encoder.embedding.weight[first].norm().item() == pytest.approx(1)


def test_set2seq_and_its_translators(tmp_path):
    translator = train("translator", "translator-paper.yaml", ["stage"], tmp_path)
    assert weights(translator.trip.back.model) > 44e6
    flags = ["--translator.model", tmp_path / "translator"]
    model = train("set2seq", "set2seq-paper.yaml", ["stage"], tmp_path, *flags)
    assert weights(model.set2seq.network) > 3e6
