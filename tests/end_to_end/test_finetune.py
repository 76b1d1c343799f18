"""Decoder-only models and LoRA: in the method `finetune`, and as PG_β."""

import json
import shutil

import peft
import pytest
import torch
from pytorch_lightning import Trainer

import paralab
from paralab.baselines.finetune import FineTune
from paralab.data import ParaphraseDataModule
from paralab.data.dataset import Dataset
from paralab.inference.generator import Prompt
from paralab.models.pretrained import Pretrained
from paralab.ruler import Generator
from paralab.text.sentence import Sentence

QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
PAIR = Sentence("How do I learn Python?"), Sentence("How can I learn Python?")


def loss(generator):
    return generator.losses([generator.example(Prompt.plain(PAIR[0]), PAIR[1])])[0]


@pytest.mark.parametrize(
    ("method", "base", "rank"),
    [
        ("finetune", "llama", 4),
        ("finetune", "llama", 0),
        ("finetune", "marian", 4),
        ("ruler", "llama", 4),
    ],
)
def test_it_learns_and_is_the_same_from_a_checkpoint_or_a_folder(
    method, base, rank, llama, marian, small_data, tmp_path
):
    base = shutil.copytree(llama if base == "llama" else marian.back, tmp_path / "base")
    options = {"pretrained": base, "lora": rank, "learning_rate": 0.01}
    rules = ["how do i $1 -> how can i $1"]
    module = FineTune(**options) if method == "finetune" else Generator(rules, **options)
    data = ParaphraseDataModule(Dataset.load(small_data), batch_size=16)
    module.prepare(data)
    before = loss(module.generator)
    trainer = Trainer(max_steps=26, limit_val_batches=0, default_root_dir=tmp_path, **QUIET)
    trainer.fit(module, data)
    after = loss(module.eval().generator)
    assert after < 0.95 * before

    trainer.save_checkpoint(checkpoint := tmp_path / "last.ckpt")
    names = torch.load(checkpoint)["state_dict"].keys() - {"_extra_state"}
    assert any("embed_tokens" in name for name in names) == (not rank)
    assert loss(type(module).load_from_checkpoint(checkpoint).eval().generator) == pytest.approx(
        after
    )

    module.save(tmp_path / "model")
    shutil.rmtree(base)
    model = shutil.move(tmp_path / "model", tmp_path / "moved")
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in model.rglob("*.*"))
    loaded = paralab.load(model)
    assert loss(loaded.generator) == pytest.approx(after, rel=0.02)
    assert len(loaded.paraphrase([PAIR[0].text], preset="fast")) == 1


def test_pg_beta_goes_on_from_generals_adapter_and_prompt(
    marian, small_data, tmp_path, monkeypatch
):
    data = ParaphraseDataModule(Dataset.load(small_data), batch_size=16)
    general = FineTune(marian.back, lora=4, learning_rate=0.01)
    Trainer(max_steps=10, limit_val_batches=0, default_root_dir=tmp_path, **QUIET).fit(
        general, data
    )
    general.save(tmp_path / "general")
    monkeypatch.setattr("paralab.inference.pretrained.SHIPPED", tmp_path)
    beta = Generator(["buy ~> purchase"], "general")
    beta.prepare(data)
    torch.testing.assert_close(
        beta.eval().network.state_dict(), general.network.state_dict(), atol=1e-3, rtol=1e-3
    )
    beta.save(tmp_path / "model")
    loaded = paralab.load(tmp_path / "model").generator
    assert loaded.template.prefix == "paraphrase: "
    assert loss(loaded) == pytest.approx(loss(beta.generator), rel=0.02)


def test_the_command_saves_only_an_adapter_that_peft_reads(paralab_command, small_data, tmp_path):
    flags = "--stage.steps 2 --stage.batch_size 4 --valid_items 2 --report_items 2"
    flags += " --report_judge false --wandb.mode disabled"
    run = tmp_path / "run"
    result = paralab_command(
        "train", "finetune", "--data", small_data, "--out", run, *flags.split()
    )
    assert result.status == 0 and "scores" in json.loads((run / "metrics.json").read_text())
    assert sum(path.stat().st_size for path in run.rglob("*")) < 40e6  # the base has 300 MB
    assert "`google/flan-t5-small`" in (run / "model" / "README.md").read_text()
    base = Pretrained.find("google/flan-t5-small").generator()
    theirs = peft.PeftModel.from_pretrained(base, run / "model" / "adapter").merge_and_unload()
    ours = paralab.load(run, {"precision": "float32"}).generator.network.model
    name = "decoder.block.0.layer.0.SelfAttention.v.weight"
    assert torch.allclose(ours.get_parameter(name).float(), theirs.get_parameter(name), rtol=0.01)


def test_a_lora_on_no_layer_is_refused(paralab_command, llama, tmp_path):
    flags = ["--pretrained", llama, "--lora_targets", "[absent]", "--wandb.mode", "disabled"]
    result = paralab_command("train", "finetune", "--out", tmp_path / "run", *flags)
    assert result.status == 1 and "lora_targets" in result.err


def test_a_lora_on_one_layer_loads_again(llama, small_data, tmp_path):
    module = FineTune(llama, 2, ["layers.0.self_attn.q_proj"])
    module.prepare(ParaphraseDataModule(Dataset.load(small_data)))
    module.save(tmp_path / "model")
    assert loss(paralab.load(tmp_path / "model").generator) == pytest.approx(
        loss(module.generator), rel=0.02
    )
