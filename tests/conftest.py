import json
import logging
import os
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import settings

from paralab.cli import main
from paralab.data.pairs import Corpus
from paralab.data.sample import build_sample
from paralab.models.transformer import CopyTransformer, NetworkSettings
from paralab.models.vocabulary import WordVocabulary
from paralab.set2seq.settings import RoundTripSettings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a trained model, or else a file, go to the same worker."""
    groups = {item.path: item.path.stem for item in items}
    for shared in ("undisturbed", "trained"):
        groups |= {item.path: shared for item in items if shared in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups[item.path]))


@pytest.fixture(scope="session")
def corpus():
    return Corpus(build_sample().train[:400], max_words=60)


@pytest.fixture(scope="session")
def vocabulary(corpus):
    return WordVocabulary.of(corpus, size=100, min_clusters=4)


@pytest.fixture(scope="session")
def size():
    return NetworkSettings(width=16, heads=2, feedforward=32)


@pytest.fixture
def network(vocabulary, size):
    """Untrained, and the same every time."""
    torch.manual_seed(0)
    return CopyTransformer(len(vocabulary), size).eval()


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    folder = os.environ.get("PARALAB_CORPORA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real corpora in $PARALAB_CORPORA")
    return Path(folder)


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def paralab_command(capsys):
    def call(*arguments):
        status = main(list(map(str, arguments)))
        return Result(status, *capsys.readouterr())

    yield call
    logging.getLogger("paralab").handlers = []  # they write to this test's stream


@pytest.fixture(scope="session")
def marian(tmp_path_factory):
    """An untrained Marian model for each direction, which can spell the sample."""
    import sentencepiece
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    folder = tmp_path_factory.mktemp("marian")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for cluster in build_sample().train for text in cluster),
        model_prefix=str(folder / "pieces"),
        vocab_size=400,
        character_coverage=1.0,
        minloglevel=2,
    )
    pieces = [line.split("\t")[0] for line in (folder / "pieces.vocab").read_text().splitlines()]
    ids = {piece: n for n, piece in enumerate(["</s>", "<unk>", *pieces[3:], "<pad>"])}
    (folder / "vocab.json").write_text(json.dumps(ids))
    model_file = str(folder / "pieces.model")
    tokenizer = MarianTokenizer(model_file, model_file, str(folder / "vocab.json"))
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    config = MarianConfig(
        vocab_size=len(ids),
        d_model=16,
        init_std=0.5,
        eos_token_id=0,
        pad_token_id=ids["<pad>"],
        decoder_start_token_id=ids["<pad>"],
        **{f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()},
    )
    for seed, direction in enumerate(["forth", "back"]):
        torch.manual_seed(seed)
        model = MarianMTModel(config)
        model.final_logits_bias[0, 0] = 5  # so that its sentences end
        model.save_pretrained(folder / direction)
        tokenizer.save_pretrained(str(folder / direction))
    return RoundTripSettings(str(folder / "forth"), str(folder / "back"))


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    """The folder of an untrained decoder-only model, with a chat template."""
    from tokenizers import ByteLevelBPETokenizer
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    folder, pieces = tmp_path_factory.mktemp("llama"), ByteLevelBPETokenizer()
    sentences = (text for cluster in build_sample().train for text in cluster)
    specials = ["<|end|>", "<|turn|>", "<|over|>"]
    pieces.train_from_iterator(sentences, 600, special_tokens=specials, show_progress=False)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer,
        eos_token=specials[0],
        bos_token=specials[0],
        unk_token=specials[0],
        additional_special_tokens=specials[1:],
        chat_template="{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|over|>\n"
        "{% endfor %}",
    )
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    config = LlamaConfig(
        vocab_size=len(tokenizer), num_attention_heads=2, initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Converted models stay out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setattr("paralab.inference.runtime.cache_dir", lambda: folder)
        yield


@pytest.fixture(scope="session")
def selector(marian, tmp_path_factory):
    """The folder of an untrained model of entailment."""
    from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification

    folder, tokenizer = (
        tmp_path_factory.mktemp("selector"),
        AutoTokenizer.from_pretrained(marian.back),
    )
    sizes = {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 8,
    }
    config = BertConfig(vocab_size=len(tokenizer), id2label={0: "other", 1: "entailment"}, **sizes)
    BertForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save_pretrained(str(folder))
    return folder
