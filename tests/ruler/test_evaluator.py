import random
from types import SimpleNamespace

import pytest
import torch

from paralab.config import StageSettings
from paralab.data.pairs import HELD_OUT, Corpus, Pair
from paralab.errors import ParalabError
from paralab.inference.generator import WordGenerator
from paralab.ruler import rulebook as listing
from paralab.ruler.evaluator import Coverage, Query, RuleEvaluator
from paralab.ruler.generator import Generator, rule_drafts
from paralab.ruler.mining import mine
from paralab.ruler.rule import Rule, align_and_match, shared_mask
from paralab.ruler.rulebook import Entry, Rulebook
from paralab.ruler.settings import BetaSettings, EvaluatorSettings, RulebookSettings
from paralab.text.words import split_words

CAN, SHOULD = (Rule.parse(f"how do $1 -> how {verb} $1") for verb in ("can", "should"))


class Oracle(torch.nn.Module):
    """A PG_α that only the exact target helps, and by 0.3."""

    def losses(self, examples):
        return [0.7 if example.draft == example.target else 1.0 for example in examples]


def questions(can, should):
    verbs = ["can"] * can + ["should"] * should
    return Corpus([[f"how do {n}", f"how {verb} {n}"] for n, verb in enumerate(verbs)], 9)


def oracle(can, should, **settings):
    coverage = Coverage(list(questions(can, should).all_pairs(2)))
    return RuleEvaluator(Oracle(), coverage, EvaluatorSettings(**settings))


def test_the_score_is_coverage_times_usefulness():
    queries = [Query(CAN, HELD_OUT), Query(SHOULD, HELD_OUT), Query(Rule.parse("a -> b"), 0)]
    assert oracle(6, 2).score(queries) == [8 / 16 * 6 / 8, 8 / 16 * 2 / 8, 0]
    assert oracle(12, 30).score(queries) == [12 / 16, 4 / 16, 0]
    assert oracle(6, 2, tau=0.4).score(queries) == [0, 0, 0]


@pytest.mark.parametrize(
    ("can", "should", "sample", "tau", "expected"),
    [
        (6, 3, 128, 0.2, 8 / 16 * 5 / 8),  # its own cluster is left out
        (11, 30, 128, 0.2, 10 / 40),
        (11, 30, 4, 0.2, 10 / 16),  # no fewer than c_min are tried
        (6, 3, 128, 0.4, 0),
    ],
)
def test_a_mined_rule_carries_eq_14(can, should, sample, tau, expected):
    learner = SimpleNamespace(propose=lambda pairs: [CAN] * len(pairs))
    settings = RulebookSettings(sample=sample, min_interchange=0)
    mined = mine(learner, oracle(can, should, tau=tau), questions(can, should), str, settings)
    [entry] = mined.rulebook.entries
    assert entry.generalisability == expected and entry.score > 0
    assert listing.rule_table([entry]).splitlines()[1].split()[1] == f"{expected:.3f}"


def test_a_rules_own_cluster_does_not_vouch_for_it():
    memorised = Rule.parse("how do 0 -> how can 0")
    assert oracle(6, 2).score([Query(memorised, 0), Query(memorised, 1)]) == [0, 1 / 16]


def test_catch_alls_earn_only_when_allowed():
    queries = [Query(Rule.parse("$1 do $2 -> $1 can $2"), HELD_OUT)]
    assert oracle(16, 0).score(queries) == [0]
    assert oracle(16, 0, catch_alls=True).score(queries) == [1]


@pytest.fixture
def pairs(corpus):
    return corpus.draw(random.Random(0))


@pytest.fixture
def queries(pairs):
    return [Query(align_and_match(shared_mask(s, t), s, t), home) for s, t, home in pairs[:20]]


@pytest.fixture
def build(network, vocabulary, pairs):
    def build(pairs=pairs, **settings):
        generator = Generator(WordGenerator(network, vocabulary), {}, StageSettings())
        options = EvaluatorSettings(tau=0.01, catch_alls=True, **settings)
        return RuleEvaluator(generator, Coverage(pairs), options)

    return build


def test_batched_and_cached_scores_equal_single_uncached_ones(build, queries):
    evaluator = build()
    scores = evaluator.score(queries)
    assert len(set(scores)) > 3
    misses = evaluator.misses
    assert evaluator.score(queries) == scores
    assert evaluator.misses == misses
    assert [build().score([query])[0] for query in queries] == scores


def test_the_cache_is_bounded(build, queries):
    small = build(cache_size=7)
    assert small.score(queries) == build().score(queries)
    assert len(small.cache_state()["keys"]) == 7


def test_a_cache_serves_only_the_generator_and_data_that_filled_it(build, queries, network, pairs):
    first, twin, other_data = build(), build(), build(pairs[1:])
    scores = first.score(queries)
    twin.merge_cache(first.cache_state())
    assert (twin.score(queries), twin.misses) == (scores, 0)
    with torch.no_grad():
        network.gate.bias += 5
    for stranger in (other_data, build()):
        with pytest.raises(ParalabError, match="another PG_α or from other data"):
            stranger.merge_cache(first.cache_state())
    assert first.pg_alpha.network.gate.bias != network.gate.bias


@pytest.mark.parametrize(
    ("hints", "hinted", "cluster", "expected"),
    [
        ("closest", 1, 0, "should"),
        ("best", 1, 0, "can"),
        ("best", 0, 0, "do"),
        ("closest", 1, 2, "do"),
    ],
)
def test_pg_betas_hint_never_comes_from_the_pairs_own_cluster(hints, hinted, cluster, expected):
    rulebook = Rulebook([Entry(CAN, 0.9), Entry(SHOULD, 0.1)])
    hint = rule_drafts(rulebook, {CAN: 1, SHOULD: 2}, BetaSettings(hints=hints, hinted=hinted))
    pair = Pair(split_words("how do i go"), split_words("how should i go"), cluster)
    assert hint(pair, random.Random(0)) == ("how", expected, "i", "go")
