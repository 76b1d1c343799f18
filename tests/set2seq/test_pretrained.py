import json
import shutil

import pytest
import torch
from pytorch_lightning import Trainer
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

import paralab
from paralab.data import ParaphraseDataModule
from paralab.data.sample import build_sample
from paralab.errors import ParalabError
from paralab.inference.search import forced_losses
from paralab.models.pretrained import Pretrained
from paralab.models.vocabulary import Pieces, pad
from paralab.set2seq import Set2Seq
from paralab.set2seq.pretrained import PretrainedWordSetDecoder

WORDS = ["learn", "Norwegian", "quickly"]
TEXT = "How do I learn Norwegian quickly?"


@pytest.fixture(scope="module")
def t5(marian, tmp_path_factory):
    """The folder of an untrained T5 that has the translator's pieces."""
    folder, tokenizer = tmp_path_factory.mktemp("t5"), AutoTokenizer.from_pretrained(marian.back)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    start = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    start["decoder_start_token_id"] = tokenizer.pad_token_id
    torch.manual_seed(0)
    model = T5ForConditionalGeneration(T5Config(vocab_size=len(tokenizer), **sizes, **start))
    torch.nn.init.normal_(
        model.encoder.block[0].layer[0].SelfAttention.relative_attention_bias.weight
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(str(folder))
    return folder


def build(t5, positions=False):
    base = Pretrained.find(str(t5))
    pieces = Pieces(base.tokenizer())
    common = sorted(set(range(pieces.size)) - pieces.specials)
    return PretrainedWordSetDecoder(base, pieces, positions, common)


@torch.no_grad()
def first_step(set2seq, source):
    start = torch.full((len(source),), set2seq.start_token)
    return set2seq.step(start, set2seq.encode(source))[0].exp()


def same(first, second):
    return torch.allclose(first, second, atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("positions", [False, True])
def test_word_order_counts_only_with_positions(positions, t5):
    set2seq = build(t5, positions)
    forth, back = first_step(set2seq, set2seq.read([WORDS, WORDS[::-1]]))
    assert same(forth, back) is not positions


def test_the_order_of_a_words_own_pieces_counts(t5):
    set2seq = build(t5)
    assert not same(*first_step(set2seq, torch.tensor([[-5, 6, 7, -9], [-5, 7, 6, -9]])))


def test_a_word_set_is_read_the_same_beside_a_longer_one(t5):
    set2seq = build(t5)
    alone, padded = (first_step(set2seq, set2seq.read(s)) for s in ([["a"]], [["a"], WORDS]))
    assert same(alone[0], padded[0])


def test_with_positions_the_encoder_is_t5s_own(t5):
    set2seq = build(t5, positions=True)
    source = set2seq.read([WORDS])
    own = set2seq.network.model.get_encoder()(input_ids=source.abs() - 1)[0]
    torch.testing.assert_close(set2seq.network.t5._encode(source, source != 0), own)


def test_training_and_search_give_a_sentence_the_same_loss(t5):
    set2seq = build(t5)
    [pieces] = set2seq.pieces.encode([TEXT])
    source, target = (pad([side]) for side in set2seq.example(WORDS, pieces))
    # `forced_losses` takes this end piece, 0, for padding when it counts.
    [mean] = forced_losses(set2seq, source, torch.tensor([0]), [[*pieces, set2seq.end_token]])
    assert set2seq.network(source, target).sum().item() == pytest.approx(mean * len(pieces), 1e-4)


def test_it_learns_and_its_folder_and_checkpoint_hold_what_it_learned(t5, marian, tmp_path):
    local = shutil.copytree(t5, tmp_path / "t5")
    translator = {"model": marian.model, "back": marian.back}
    module = Set2Seq(translator, pretrained=local, decoding={"selection.selector": None})
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = Trainer(max_steps=20, limit_val_batches=0, accelerator="cpu", **quiet)
    trainer.fit(module, ParaphraseDataModule(build_sample()))
    module.save(tmp_path / "model")
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    restored = Set2Seq.load_from_checkpoint(tmp_path / "last.ckpt")
    shutil.rmtree(local)

    def step(set2seq):
        return first_step(set2seq, set2seq.read([WORDS]))

    trained, loaded = step(module.decoder), paralab.load(tmp_path / "model")
    torch.testing.assert_close(step(restored.decoder), trained)
    torch.testing.assert_close(step(loaded.set2seq), trained, atol=1e-3, rtol=0.01)
    opening = loaded.trip.pieces.of_word("What")[0]
    assert trained[0, opening] > 2 * step(build(t5))[0, opening]
    assert json.loads((tmp_path / "model" / "model.json").read_text())["method"] == "set2seq"


def test_a_model_that_does_not_suit_is_refused_at_once(t5, marian, llama, tmp_path):
    translator = {"model": marian.model, "back": marian.back}
    with pytest.raises(ParalabError, match="only from a T5"):
        Set2Seq(translator, pretrained=marian.back)
    with pytest.raises(ParalabError, match="has its own width"):
        Set2Seq(translator, network={"width": 64}, pretrained=t5)
    other = shutil.copytree(t5, tmp_path / "t5", ignore=shutil.ignore_patterns("*token*", "*.spm"))
    AutoTokenizer.from_pretrained(llama).save_pretrained(str(other))
    with pytest.raises(ParalabError, match="other pieces than the translator"):
        Set2Seq(translator, pretrained=other)


def test_the_command_trains_it_and_scores_it_with_blocking(
    t5, marian, selector, paralab_command, tmp_path
):
    flags = f"--pretrained {t5} --translator.model {marian.model} --translator.back {marian.back}"
    flags += f" --translator.pivot German --decoding.selection.selector {selector}"
    flags += " --stage.steps 4 --valid_items 4 --report_items 2 --report_judge false"
    flags += " --decoding.search.width 2 --wandb.mode disabled"
    result = paralab_command("train", "set2seq", "--out", tmp_path, *flags.split())
    assert result.status == 0, result.err
    model = paralab.load(tmp_path)
    assert isinstance(model.set2seq, PretrainedWordSetDecoder) and model.decoding.blocking
