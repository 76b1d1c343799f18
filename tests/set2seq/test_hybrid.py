from dataclasses import replace
from pathlib import Path

import pytest
import torch

import paralab
from paralab.config import changed
from paralab.inference.search import search
from paralab.inference.settings import SearchSettings
from paralab.models.vocabulary import Vocabulary
from paralab.set2seq.hybrid import FLOOR, Hybrid
from paralab.set2seq.roundtrip import RoundTrip
from paralab.set2seq.scratch import WordSetDecoder

TEXTS = ["How do I learn Norwegian quickly?", "Is chess hard?"]
WORDS = [["learn", "Norwegian", "quickly"], ["chess", "hard"]]


@pytest.fixture(scope="module")
def trip(marian):
    return RoundTrip.find(marian)


@pytest.fixture
def build(trip, size):
    def build(positions=False):
        torch.manual_seed(0)
        set2seq = WordSetDecoder(Vocabulary(list(range(2, 60))), trip.pieces, size, positions)
        set2seq.network.eval()
        return set2seq

    return build


@torch.no_grad()
def first_step(model, source):
    return model.step(torch.full((2,), model.start_token), model.encode(source))[0]


@pytest.mark.parametrize("positions", [False, True])
def test_word_order_counts_only_with_positions(positions, build):
    set2seq = build(positions)
    backwards = set2seq.read([words[::-1] for words in WORDS])
    forth, back = (first_step(set2seq, own).exp() for own in (set2seq.read(WORDS), backwards))
    assert torch.allclose(forth, back, atol=1e-6) is not positions


@pytest.mark.parametrize("positions", [False, True])
def test_the_encoder_itself_has_no_positions(positions, build):
    set2seq = build(positions)
    first, second = (set2seq.tokens([word])[0] for word in ("a", "the"))
    source = set2seq.read(WORDS)._replace(tokens=torch.tensor([first + second, second + first]))
    source.slots[1] = source.slots[0]
    forth, back = first_step(set2seq, source).exp()
    assert torch.allclose(forth, back, atol=1e-6) is not positions


def test_set2seq_can_write_the_rare_pieces_of_its_own_words_only(build, trip):
    set2seq = build()
    own, other = first_step(set2seq, set2seq.read(WORDS))
    rare = [piece for piece in trip.pieces.of_word("Norwegian") if piece >= 60]
    assert rare and own[rare].isfinite().all() and not other[rare].isfinite().all()


@pytest.mark.parametrize("combine", ["sum", "product"])
def test_the_hybrid_is_eq_3_or_the_product(combine, build, trip):
    set2seq = build()
    source = trip.back.read(TEXTS), set2seq.read(WORDS)
    translated, rebuilt = first_step(trip.back, source[0]), first_step(set2seq, source[1])
    joint = translated.exp() + 0.5 * rebuilt.exp()
    if combine == "product":
        joint = translated.exp() * rebuilt.clamp(min=FLOOR).exp() ** 0.5
    found = first_step(Hybrid(trip.back, set2seq, 0.5, combine), source).exp()
    torch.testing.assert_close(found, joint / joint.sum(1, keepdim=True))


@pytest.mark.parametrize("strategy", ["greedy", "beam", "sample"])
@pytest.mark.parametrize("combine", ["sum", "product"])
def test_with_weight_0_the_hybrid_is_the_translator(combine, strategy, build, trip):
    def written(model, source):
        settings, generator = SearchSettings(strategy, 3), torch.Generator().manual_seed(0)
        found = search(model, source, torch.tensor([60, 60]), settings, generator)
        return [[hypothesis.tokens for hypothesis in own] for own in found]

    set2seq, pivots = build(), trip.back.read(TEXTS)
    alone = written(trip.back, pivots)
    assert any(alone)
    assert written(Hybrid(trip.back, set2seq, 0, combine), (pivots, set2seq.read(WORDS))) == alone


def test_novelty_0_has_its_own_weight_unless_the_user_gives_one():
    def used(overrides, preset="best", novelty=None):
        close = {"weight": 0.25, "close_weight": 1.5, "close_checks": 5, "selection.novelty": 0.5}
        model = paralab.load(Path(__file__).parents[1] / "fixtures/format-1/set2seq")
        decoding = changed(model.decoding, close | overrides)
        model = replace(model, decoding=decoding, overridden=frozenset(overrides))
        decoding = model.under(preset, novelty).decoding
        return decoding.weight, decoding.selection.checks

    assert used({}) == (0.25, 20)
    assert used({}, novelty=0) == used({"selection.novelty": 0}) == (1.5, 5)
    assert used({"weight": 3}, novelty=0) == (3, 5)
    assert used({"close_weight": None, "close_checks": None}, novelty=0) == (0.25, 20)
    assert used({"selection.novelty": 0}, "paper") == (0.5, 20)
