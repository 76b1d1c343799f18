import pytest
import torch

from paralab.models.vocabulary import BOS, EOS, UNK, pad
from paralab.text.words import split_words

SOURCE = split_words("How do I tune a zither or a sitar?")
TARGET = split_words("How can I tune a sitar?")


def encoded(vocabulary, source=SOURCE, target=TARGET):
    rare = vocabulary.rare_words(source)
    return vocabulary.encode_pair(source, source, rare), [*vocabulary.encode(target, rare), EOS]


def test_rare_words_survive_in_slots(vocabulary):
    rare = vocabulary.rare_words(SOURCE)
    assert {"zither", "sitar"} <= set(rare)
    assert vocabulary.decode(vocabulary.encode(TARGET, rare), rare) == TARGET
    assert vocabulary.encode(("oud",), rare) == [UNK]


@torch.no_grad()
def test_stepping_with_the_cache_equals_reading_the_whole_target(network, vocabulary):
    source, target = encoded(vocabulary)
    state, losses = network.encode(pad([source])), []
    for last, token in zip([BOS, *target], target, strict=False):
        log_probabilities, state = network.step(torch.tensor([last]), state)
        losses.append(-log_probabilities[0, token].item())
    assert losses == pytest.approx(network(pad([source]), pad([target]))[0].tolist(), abs=1e-4)


@torch.no_grad()
def test_padding_changes_no_loss(network, vocabulary):
    short, long = encoded(vocabulary), encoded(vocabulary, SOURCE * 2, TARGET * 2)
    alone = network(pad([short[0]]), pad([short[1]]))
    together = network(pad([short[0], long[0]]), pad([short[1], long[1]]))
    assert together[0].sum().item() == pytest.approx(alone.sum().item(), abs=1e-3)


@torch.no_grad()
def test_only_the_slots_of_the_input_can_be_written(network, vocabulary):
    source, _ = encoded(vocabulary)
    log_probabilities, _ = network.step(torch.tensor([BOS]), network.encode(pad([source])))
    possible = log_probabilities[0, vocabulary.first_slot :].isfinite()
    assert possible.sum() == len(vocabulary.rare_words(SOURCE))
