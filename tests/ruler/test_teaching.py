import pytest
import torch
from pytorch_lightning import Trainer

from paralab.data import ParaphraseDataModule
from paralab.data.dataset import Dataset
from paralab.data.pairs import TextPair
from paralab.inference.selection import Candidate
from paralab.ruler.generator import Generator
from paralab.ruler.teaching import ChosenPairs, SelfTaught, checked_pairs, own_pairs
from paralab.text.sentence import Sentence

SOURCE = "How do I sell an old piano?"
SOUND, WRONG = "What is the way to sell an old piano?", "Where is the place to tune an old piano?"
TINY = {"width": 16, "heads": 2, "feedforward": 32, "min_clusters": 1}


def rate(pairs):
    return [0.2 if "tune" in source + output else 0.95 for source, output in pairs]


@pytest.fixture
def data():
    clusters = [
        [SOURCE, SOUND],
        ["How do I fix an old guitar?", "Where is the place to tune an old guitar?"],
        [
            "How do I learn to ride a very large horse?",
            "How can I learn to ride a very large horse?",
        ],
        ["How do I buy 3 lamps?", "What is the way to buy 4 lamps?"],
    ]
    return ParaphraseDataModule(Dataset("things", False, clusters, clusters, []), batch_size=2)


def test_only_pairs_that_are_reworded_and_accepted_are_taught_and_both_ways(data):
    pairs = checked_pairs(data, lambda word: 1.0, rate, reads=10)
    assert sorted(pair[:2] for pair in pairs) == [(SOURCE, SOUND), (SOUND, SOURCE)]


def test_its_own_best_output_is_set_against_a_wrong_one(data, monkeypatch):
    beta = Generator([], network=TINY)
    beta.prepare(data)
    beam = [Candidate(text, 0.5) for text in (SOURCE, WRONG, SOUND)]
    monkeypatch.setattr(beta.generator, "write", lambda *_, **__: [beam])
    assert own_pairs(beta, [SOURCE], rate) == [TextPair(SOURCE, SOUND, references=[WRONG])]


def test_self_training_lowers_the_wrong_output_more_than_the_sound_one_alone_does(data):
    def margin(wrong):
        torch.manual_seed(0)
        module = SelfTaught([], network=TINY, learning_rate=1e-2)
        pairs = [TextPair(SOURCE, SOUND, references=wrong), TextPair(SOUND, SOURCE)]
        options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        Trainer(max_steps=20, limit_val_batches=0, **options).fit(module, ChosenPairs(data, pairs))
        outputs = [(Sentence(SOURCE), text) for text in (SOUND, WRONG)]
        of_sound, of_wrong = module.eval().generator.likelihoods(outputs)
        return of_sound / of_wrong

    assert margin([WRONG]) > margin([]) > 1
