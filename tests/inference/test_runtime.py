"""Number formats: rounding changes little, and a sentence's neighbours change nothing."""

import copy
import gc
import weakref

import pytest
import torch
import transformers

import paralab
from paralab.errors import ParalabError
from paralab.evaluation.provenance import how_chosen
from paralab.inference import runtime
from paralab.inference.generator import Prompt, TextGenerator
from paralab.inference.pretrained import PieceGenerator
from paralab.inference.selector import load_selector
from paralab.inference.settings import SELECTOR, SearchSettings, SelectionSettings
from paralab.models import int8, lora
from paralab.models.pretrained import Pretrained, save_pretrained
from paralab.models.rater import Rater
from paralab.text.sentence import Sentence

pytestmark = pytest.mark.skipif(not int8.runs_on(runtime.best_device()), reason="needs an x86 CPU")

T5, GERMAN = "google/flan-t5-small", "translate English to German: "
TEXTS = [
    "The house is small.",
    "The train is late.",
    "Where is the station?",
    "I do not like rain in the morning, but my brother walks to work in any weather.",
]
PROMPTS = [Prompt.plain(Sentence(text)) for text in TEXTS]
PAIRS = [(Sentence(text), other) for text in TEXTS for other in ("Das Haus ist klein.", "Wo?")]


def layer(weight, bias=None):
    return int8.Int8Linear(int8.Weights.of(weight), bias)


@pytest.mark.parametrize("shape", [(200, 131), (128, 512)])
def test_a_rounded_layer_is_close_to_its_matrix(shape):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(shape), torch.randn(shape[0]), torch.randn(3, 5, shape[1])
    x[0, 0], x[0, 1] = 0, 1000 * x[0, 1]
    exact = x @ weight.T
    errors = (layer(weight, bias)(x) - bias - exact).norm(dim=-1)
    assert (errors <= 0.03 * exact.norm(dim=-1) + 1e-6).all()
    assert torch.equal(copy.deepcopy(layer(weight, bias))(x), layer(weight, bias)(x))
    assert layer(weight)(x[:0]).shape == (0, 5, shape[0])


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("shape", [(200, 131), (130, 512)])
def test_rounding_by_blocks_is_rounding_the_whole(shape, transposed, monkeypatch):
    torch.manual_seed(0)
    weight = torch.randn(shape[::-1]).T if transposed else torch.randn(shape)
    by_blocks = int8.Weights.of(weight)
    monkeypatch.setattr(int8, "BLOCK", len(weight))
    assert all(map(torch.equal, by_blocks, int8.Weights.of(weight)))


def test_weights_are_not_packed_again_for_any_number_of_rows(capfd):
    """oneDNN does so unasked where a shape wants another layout, and is then 100 times as slow."""
    rounded = layer(torch.randn(768, 768))
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        for rows in (1, 4, 12, 48, 130, 2000):
            rounded(torch.randn(rows, 768))
    primitives = capfd.readouterr().out
    assert ",exec," in primitives and ",reorder," not in primitives


def test_the_largest_sums_do_not_overflow():
    assert layer(torch.ones(256, 256))(torch.ones(4, 256)) == pytest.approx(256, rel=0.01)


def test_a_huge_neuron_does_not_drown_the_others():
    torch.manual_seed(0)
    weight, x = torch.randn(128, 512), torch.randn(4, 512)
    weight[0, 7], weight[1:, 7], x[:, 7] = 300, 0, 1000
    errors, exact = (layer(weight)(x) - x @ weight.T)[:, 1:], (x @ weight.T)[:, 1:]
    assert errors.norm() < 0.03 * exact.norm()


@pytest.fixture(scope="module")
def folders(marian, llama, tmp_path_factory):
    """Untrained models that are wide enough to be rounded."""
    made = {}
    for name, narrow, widths in [
        ("marian", marian.back, {"d_model": 128, "decoder_ffn_dim": 256, "init_std": 0.15}),
        ("llama", llama, {"hidden_size": 128, "intermediate_size": 256, "head_dim": 64}),
    ]:
        source, made[name] = Pretrained(str(narrow)), tmp_path_factory.mktemp(name)
        (config := source.config()).update(widths)
        torch.manual_seed(0)
        model = getattr(transformers, source.generator_kind()).from_config(config)
        save_pretrained(model, source.tokenizer(), made[name])
    return made | {"t5": T5}


@pytest.mark.parametrize("name", ["t5", "marian", "llama"])
def test_a_generators_scores_are_near_float32s_and_the_same_in_any_batch(name, folders):
    rounded, whole = (
        PieceGenerator.find(str(folders[name]), prefix=GERMAN, precision=precision)
        for precision in ("auto", "float32")
    )
    assert int8.is_rounded(rounded.network) and not int8.is_rounded(whole.network)
    together, exact = (torch.tensor(own.likelihoods(PAIRS)).log() for own in (rounded, whole))
    alone = torch.tensor([rounded.likelihoods([pair])[0] for pair in PAIRS]).log()
    torch.testing.assert_close(alone, together, atol=1e-5, rtol=0)
    torch.testing.assert_close(together, exact, atol=0.1, rtol=0.05)


@pytest.mark.parametrize("strategy", ["beam", "sample"])
def test_a_search_finds_the_same_in_any_batch(strategy):
    generator, settings = PieceGenerator.find(T5, prefix=GERMAN), SearchSettings(strategy, 3, 0.5)
    together = generator.write(PROMPTS, settings, 0)
    assert "Haus" in together[0][0].text
    for prompt, found in zip(PROMPTS, together, strict=True):
        [alone] = generator.write([prompt], settings, 0)
        assert [c.text for c in alone] == [c.text for c in found]
        assert [c.score for c in alone] == pytest.approx([c.score for c in found], abs=1e-5)


def test_long_sentences_get_smaller_batches_and_leave_the_others_alone(monkeypatch):
    generator, sizes = PieceGenerator.find(T5), []
    monkeypatch.setattr("paralab.inference.pretrained.CACHED_NUMBERS", 2**22)
    monkeypatch.setattr(
        TextGenerator, "write", lambda _, some, *rest: sizes.append(len(some)) or [[]] * len(some)
    )
    generator.write([PROMPTS[3]] * 4 + [PROMPTS[0]] * 10, SearchSettings(width=4), 0)
    assert sizes == [6, 4, 3, 1]  # the short ones, and then the long


def test_the_selector_is_near_float32_and_the_same_in_any_batch(monkeypatch):
    monkeypatch.setattr(Rater, "recall", Rater.rate)
    pairs = [(text, text.replace(" is ", word)) for text in TEXTS[:3] for word in (" are ", "'s ")]

    def scores(some, precision):
        return [r.score for r in load_selector(SELECTOR, precision)(some, SelectionSettings())]

    together = scores(pairs, "auto")
    assert [scores([pair], "auto")[0] for pair in pairs] == together
    assert together != (exact := scores(pairs, "float32"))
    assert together == pytest.approx(exact, abs=0.07)


def test_a_public_model_is_rounded_once_and_a_damaged_copy_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "cache_dir", lambda: tmp_path)
    source = Pretrained.find(T5)
    runtime.load_generator(source, None, "int8")
    monkeypatch.setattr(runtime, "_write", lambda *_: pytest.fail("converted again"))
    cached, fresh = runtime.load_generator(source, None, "int8"), source.model()
    tokens = torch.tensor([[37, 629, 19, 1]])
    first, second = (
        m(tokens, decoder_input_ids=tokens) for m in (cached, runtime.convert(fresh, "int8"))
    )
    assert torch.equal(first.logits, second.logits)
    [file] = tmp_path.rglob("*.safetensors")
    (usual := tmp_path / "usual").touch()
    assert file.stat().st_mode == usual.stat().st_mode
    file.write_bytes(b"cut")
    with pytest.raises(ParalabError, match=f"{file.parent} is damaged"):
        runtime.load_generator(source, None, "int8")


def test_a_merged_models_weights_are_freed_with_it(tmp_path):
    """Or they would stay in memory beside their conversion."""
    source = Pretrained.find(T5)
    lora.save_adapter(lora.with_lora(source.model(), 2), T5, tmp_path / "adapter")
    gc.disable()
    try:
        model = lora.merged(source, tmp_path / "adapter")
        weights = [weakref.ref(weight) for weight in model.parameters()]
        del model
        assert weights and all(weight() is None for weight in weights)
    finally:
        gc.enable()


def test_a_rounded_model_is_saved_whole(folders, tmp_path):
    model = paralab.load(f"hf:{folders['marian']}", {"selection.selector": None})
    model.save(tmp_path / "copy", "finetune", "nothing")
    places = tmp_path / "copy" / "generator", folders["marian"]
    torch.testing.assert_close(*(Pretrained(str(place)).model().state_dict() for place in places))


def test_a_result_records_the_format_and_one_that_cannot_run_is_refused(folders, monkeypatch):
    def recorded(**settings):
        return how_chosen(paralab.load(f"hf:{folders['marian']}", settings), "best")["precision"]

    assert (recorded(), recorded(precision="bfloat16")) == ("int8", "bfloat16")
    monkeypatch.setattr(int8, "runs_on", lambda device: False)
    assert recorded() == "float32"
    with pytest.raises(ParalabError, match="needs an x86 CPU"):
        paralab.load(f"hf:{T5}", {"precision": "int8"})
