import math
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import pytest
import torch

from paralab.inference.search import search
from paralab.inference.settings import SearchSettings
from paralab.models.vocabulary import EOS, pad

START, END, A, B = range(4)


class Stateless(NamedTuple):
    def select(self, rows):
        return self


class GardenPath:
    """A is the likelier first token, but B begins the likeliest sentence."""

    start_token, end_token = START, END
    table = torch.tensor([[0, 0, 0.6, 0.4], [0, 1, 0, 0], [0, 0.4, 0.3, 0.3], [0, 0.9, 0.1, 0]])

    def encode(self, source):
        return Stateless()

    def step(self, tokens, state):
        return self.table[tokens].log(), state


def run(limit=9, seed=0, inputs=1, **settings):
    source, limits = torch.zeros(inputs, 1), torch.full((inputs,), limit)
    generator = torch.Generator().manual_seed(seed)
    return search(GardenPath(), source, limits, SearchSettings(**settings), generator)


def test_the_beam_finds_what_greedy_search_misses():
    [[greedy]], [beam] = run(strategy="greedy"), run(width=2, length_penalty=0)
    assert (greedy.tokens, beam[0].tokens, beam[1].tokens) == ([A], [B], [A])
    assert math.exp(beam[0].log_probability) == pytest.approx(0.4 * 0.9)


def probability(tokens, temperature=1.0):
    """Of a whole sentence, from the table."""
    table = GardenPath.table ** (1 / temperature)
    table = table / table.sum(1, keepdim=True)
    return math.prod(float(table[step]) for step in pairwise([START, *tokens, END]))


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_samples_follow_the_model(temperature):
    # The inputs of one search share their draws, so more samples take more seeds.
    settings = {"strategy": "sample", "width": 200, "temperature": temperature}
    samples = [sample for seed in range(20) for sample in run(50, seed, **settings)[0]]
    assert len(samples) == 4000
    for tokens, count in Counter(tuple(sample.tokens) for sample in samples).items():
        assert count / 4000 == pytest.approx(probability(tokens, temperature), abs=0.015)
    # Their scores are the model's, whatever the temperature.
    for tokens, score in {(tuple(tokens), score) for tokens, score in samples}:
        assert math.exp(score) == pytest.approx(probability(tokens), rel=1e-4)


def test_samples_depend_on_the_seed_and_not_on_the_batch():
    [alone] = run(strategy="sample")
    assert run(strategy="sample", inputs=3) == [alone] * 3
    assert run(strategy="sample", seed=1) != [alone]


def test_a_hypothesis_that_does_not_end_in_time_is_dropped_not_cut():
    assert [h.tokens for h in run(width=8, limit=2)[0]] == [[B], [A]]
    assert run(limit=1) == [[]]


@pytest.fixture
def decode(network, vocabulary, corpus):
    """Searches a network that ends its sentences now and then."""
    with torch.no_grad():
        network.word_bias[EOS] = 2.5
        network.gate.bias.fill_(3)
    sentences = [cluster[0] for cluster in corpus.clusters[:12]]
    rows = [vocabulary.encode_pair(s, s, vocabulary.rare_words(s)) for s in sentences]

    def decode(chosen=slice(None), **settings):
        limits = torch.full((len(rows[chosen]),), 30)
        found = search(network, pad(rows[chosen]), limits, SearchSettings(**settings))
        return [[hypothesis.tokens for hypothesis in beam] for beam in found]

    return decode


def test_a_beam_of_one_is_greedy(decode):
    greedy = decode(strategy="greedy")
    assert any(greedy)
    assert decode(width=1) == greedy


def test_a_batch_decodes_like_its_inputs_alone(decode):
    together = decode(width=3)
    assert any(tokens for beam in together for tokens in beam)
    assert together == [decode(slice(i, i + 1), width=3)[0] for i in range(12)]
